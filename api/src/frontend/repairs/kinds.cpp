#include "frontend/repairs/kinds.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using support::contains;
using enum Declarations::Kind;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

// Of a type, or of a function that is named after one.
unsigned kind_of_type(std::string_view name) {
  if (starts_with_any(name, {"int64_t", "i64vec"}) || name.ends_with("BitsToInt64"))
    return odd_signed | wide;
  if (starts_with_any(name, {"int8_t", "int16_t", "i8vec", "i16vec"}) ||
      name.ends_with("BitsToInt16")) {
    return odd_signed;
  }
  const bool is_wide =
      starts_with_any(name, {"uint64_t", "u64vec", "double", "dvec", "dmat", "float64_t", "f64"}) ||
      name.ends_with("BitsToDouble");
  return is_wide ? unsigned{wide} : 0U;
}

unsigned kind_of_literal(std::string_view text) {
  const auto has = [&](std::string_view letters) {
    return text.find_first_of(letters) != text.npos;
  };
  const bool is_signed_integer = !has("uU") && (has("xX") || !has(".eEfF"));
  return (is_signed_integer && has("lLsS") ? unsigned{odd_signed} : 0U) |
         (has("lL") ? unsigned{wide} : 0U);
}

}  // namespace

Declarations::Declarations(const TokenList& tokens) : tokens_(tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (const unsigned kind = kind_of_type(tokens[at])) declare(at + 1, kind);
  }
}

unsigned Declarations::kinds_in(std::size_t first, std::size_t end) const {
  unsigned kinds = 0;
  for (std::size_t at = first; at < end; ++at) {
    const std::string_view token = tokens_[at];
    kinds |= is_name(token) ? kind_of_type(token) : kind_of_literal(token);
    if (const auto found = kinds_.find(token); found != kinds_.end()) kinds |= found->second;
  }
  return kinds;
}

void Declarations::declare(std::size_t at, unsigned kind) {
  while (tokens_[at] == "[") at = tokens_.after(at);
  while (is_name(tokens_[at]) && !is_name(tokens_[at + 1]) && tokens_[at + 1] != "(") {
    kinds_[tokens_[at]] |= kind;
    while (!contains(",;)", tokens_[at])) at = tokens_.after(at);
    if (tokens_[at++] != ",") break;
  }
}

}  // namespace crosskern::detail
