#include "instrument/printf_format.hpp"

#include <fmt/printf.h>

#include <algorithm>

#include "support/number.hpp"
#include "support/text.hpp"

namespace crosskern::detail {
namespace {

constexpr std::size_t most_digits = 3;  // In a width or a precision.

// `style` is "%" with flags, width and precision. The value's own type decides how its bits are
// read, so a wrong conversion letter never prints a wrong number.
std::string format_number(const std::string& style, char letter, Scalar scalar,
                          const std::uint32_t* words) {
  const auto* bytes = reinterpret_cast<const std::byte*>(words);
  const bool wants_float = support::contains("aAeEfFgG", std::string(1, letter));
  if (wants_float || is_float(scalar)) {
    return fmt::sprintf(style + (wants_float ? letter : 'g'), support::load_double(scalar, bytes));
  }
  const std::uint64_t bits =
      size_of(scalar) == 8 ? std::uint64_t{words[1]} << 32U | words[0] : words[0];
  if (letter == 'c')
    return std::string(1, bits >= ' ' && bits < 127 ? static_cast<char>(bits) : '?');
  if (letter == 'd' || letter == 'i' || letter == 'u') {
    if (!is_signed(scalar)) return fmt::sprintf(style + 'u', bits);
    return fmt::sprintf(style + 'd',
                        std::get<std::int64_t>(support::load_number(scalar, bytes).get()));
  }
  return fmt::sprintf(style + letter, bits);
}

}  // namespace

std::string format_printf(std::string_view format, std::span<const PrintedValue> values,
                          std::span<const std::uint32_t> words) {
  std::string text;
  const auto take = [&](std::string_view letters, std::size_t most) {
    const std::string_view taken =
        format.substr(0, std::min(format.find_first_not_of(letters), most));
    format.remove_prefix(taken.size());
    return std::string(taken);
  };
  while (!format.empty()) {
    const std::string_view start = format;
    format.remove_prefix(1);
    if (start[0] != '%' || !take("%", 1).empty()) {
      text += start[0];
      continue;
    }
    std::string style = "%" + take("-+ #0", 5);
    style += take("0123456789", most_digits);
    style += take(".", 1);
    style += take("0123456789", most_digits);
    take("v234lhzjt", 4);
    const std::string letter = take("cdiouxXaAeEfFgG", 1);
    if (letter == "u") take("l", 1);  // "%ul" is how the extension spells 64 bits.
    if (letter.empty() || values.empty()) {
      text.append(start.begin(), format.begin());
      if (values.empty()) continue;
      words =
          words.subspan(values[0].count * size_of(values[0].scalar) / 4);  // Its value is spent.
      values = values.subspan(1);
      continue;
    }
    for (std::uint32_t i = 0; i < values[0].count; ++i) {
      text +=
          (i == 0 ? "" : ", ") + format_number(style, letter[0], values[0].scalar, words.data());
      words = words.subspan(size_of(values[0].scalar) / 4);
    }
    values = values.subspan(1);
  }
  while (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace crosskern::detail
