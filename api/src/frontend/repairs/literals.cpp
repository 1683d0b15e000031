// Symptom: where a literal ends in more zeros than its negative exponent takes away, glslang drops
// both. So it reads 1000e-2 as 1.
#include <fmt/format.h>

#include <charconv>

#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {

void respell_literals(TokenList& tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view text = tokens[at];
    const std::size_t minus = text.find('-');
    if (!support::starts_with_number(text) || minus == text.npos) continue;
    std::size_t exponent = 0;
    const auto [suffix, error] = std::from_chars(text.begin() + minus + 1, text.end(), exponent);
    const std::size_t whole = text.find_first_not_of("0123456789");
    const std::size_t last_digit = text.find_last_not_of("0.", minus - 2);
    if (error != std::errc() || last_digit >= whole || whole - last_digit - 1 <= exponent) continue;
    tokens.replace(at, fmt::format("{}.0{}", text.substr(0, whole - exponent),
                                   std::string_view(suffix, text.end())));
  }
}

}  // namespace crosskern::detail
