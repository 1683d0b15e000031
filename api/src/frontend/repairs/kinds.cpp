#include "frontend/repairs/kinds.hpp"

#include <algorithm>
#include <optional>

#include "support/text.hpp"

namespace crosskern::detail {
namespace {

using support::contains;
using enum Declarations::Kind;

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return text.starts_with(start); });
}

std::optional<unsigned> family_of_type(std::string_view name) {
  const bool has_width = name.ends_with("_t");
  if (starts_with_any(name, {"i8vec", "i16vec", "i64vec"})) return odd_signed;
  if (name.ends_with("BitsToInt64") || name.ends_with("BitsToInt16")) return odd_signed;
  if (has_width && starts_with_any(name, {"int8", "int16", "int64"})) return odd_signed;
  if (name == "int" || name == "int32_t" || name == "bool" ||
      starts_with_any(name, {"ivec", "i32vec", "bvec"})) {
    return 0;
  }
  if (name.ends_with("BitsToUint64")) return unsigned_integer;
  if (name == "uint" || (has_width && name.starts_with("uint")) ||
      starts_with_any(name, {"uvec", "u8vec", "u16vec", "u32vec", "u64vec"})) {
    return unsigned_integer;
  }
  if (name == "float" || name == "double" || (has_width && name.starts_with("float")) ||
      (name.size() < 8 && starts_with_any(name, {"vec", "dvec", "f16vec", "f32vec", "f64vec"})) ||
      (name.size() < 10 && starts_with_any(name, {"dmat", "f64mat"}))) {
    return floating;
  }
  return std::nullopt;
}

unsigned family_of_literal(std::string_view text) {
  const auto has = [&](std::string_view letters) {
    return text.find_first_of(letters) != text.npos;
  };
  if (!has("xX") && has(".eEfF")) return floating;
  if (has("uU")) return unsigned_integer;
  return has("lLsS") ? odd_signed : 0;
}

std::optional<unsigned> kind_of_type(std::string_view name) {
  const auto family = family_of_type(name);
  if (!family) return family;
  const bool is_wide = contains(name, "64") || starts_with_any(name, {"double", "dvec", "dmat"});
  return *family | (is_wide ? unsigned{wide} : 0U);
}

unsigned kind_of_literal(std::string_view text) {
  return family_of_literal(text) | (text.find_first_of("lL") != text.npos ? unsigned{wide} : 0U);
}

}  // namespace

Declarations::Declarations(const TokenList& tokens) : tokens_(tokens) {
  for (const std::size_t name : find_function_declarations(tokens)) functions_.insert(tokens[name]);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const bool is_const =
        tokens[at - 1] == "const" || (tokens[at - 2] == "const" && tokens[at - 1].ends_with('p'));
    const auto kind = kind_of_type(tokens[at]);
    if (kind || is_const) declare(at + 1, kind.value_or(0), is_const);
  }
}

unsigned Declarations::kinds_in(std::size_t first, std::size_t end) const {
  unsigned kinds = 0;
  for (std::size_t at = first; at < end; ++at) {
    const std::string_view token = tokens_[at];
    if (is_assignment(tokens_, at)) {
      kinds |= variable;
    } else if (const std::size_t after = after_length(at)) {
      at = after - 1;
    } else if (!is_name(token)) {
      if (is_word(token.back()) || token.size() > 1) kinds |= kind_of_literal(token);
    } else if (const auto made = kind_of_type(token)) {
      const std::size_t past = tokens_.after(++at);  // A constructor decides its own type.
      kinds |= *made | (kinds_in(at, past) & variable);
      at = past - 1;
    } else if (tokens_[at + 1] == "(") {
      static const std::set<std::string_view> keep_type{"abs", "sign",  "min",
                                                        "max", "clamp", "mix"};
      // Other built-ins that fold give floats or bools. One without arguments may be a clock.
      if (!keep_type.contains(token)) kinds |= floating;
      if (!keep_type.contains(token) && (functions_.contains(token) || tokens_[at + 2] == ")"))
        kinds |= variable;
    } else {
      if (const auto found = kinds_.find(token); found != kinds_.end()) kinds |= found->second;
      if (token == "gl_WorkGroupSize") kinds |= unsigned_integer;
      const bool is_constant = constants_.contains(token) || token == "true" || token == "false" ||
                               token == "gl_WorkGroupSize" || token.starts_with("gl_Max");
      if (tokens_[at - 1] != "." && !is_constant) kinds |= variable;
    }
  }
  return kinds;
}

// The index after a.b[c].length(), if that starts here, or 0.
std::size_t Declarations::after_length(std::size_t at) const {
  if (!is_name(tokens_[at])) return 0;
  for (++at; tokens_[at] == "[" || tokens_[at] == ".";
       at = tokens_[at] == "." ? at + 2 : tokens_.after(at)) {
    if (tokens_[at + 1] == "length" && tokens_[at + 2] == "(") return tokens_.after(at + 2);
  }
  return 0;
}

void Declarations::declare(std::size_t at, unsigned kind, bool is_const) {
  while (tokens_[at] == "[") at = tokens_.after(at);
  while (is_name(tokens_[at]) && !is_name(tokens_[at + 1]) && tokens_[at + 1] != "(") {
    kinds_[tokens_[at]] |= kind;
    if (is_const) constants_.insert(tokens_[at]);
    while (!contains(",;)", tokens_[at])) at = tokens_.after(at);
    if (tokens_[at++] != ",") break;
  }
}

}  // namespace crosskern::detail
