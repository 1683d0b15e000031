// Symptom: glslang folds abs() of an 8-, 16- or 64-bit constant to that constant, and sign() of one
// to rubbish. They become functions that it folds rightly, so they stay constant expressions.
#include <fmt/format.h>

#include "frontend/repairs/kinds.hpp"
#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {
namespace {

using enum Declarations::Kind;

// What abs() becomes is right for every type. What sign() becomes compiles only for integers.
void rewrite_call(TokenList& tokens, std::size_t at) {
  const bool is_abs = tokens[at] == "abs";
  const std::size_t last = tokens.after(at + 1) - 1;
  const std::string x = tokens.join(at + 2, last);
  // ~(x - x) is -1 of the same type.
  tokens.replace(at, is_abs ? "abs(max(abs" : "clamp");
  tokens.insert_before(last, is_abs ? fmt::format("), -abs({}))", x)
                                    : fmt::format(", ~(({0}) - ({0})), -~(({0}) - ({0}))", x));
}

bool has_member(const TokenList& tokens, std::size_t first, std::size_t end) {
  while (first < end && tokens[first] != ".") ++first;
  return first < end;
}

}  // namespace

void repair_constant_functions(std::span<TokenList> units, const Parser& parse) {
  const auto compiles = [&] {
    std::vector<std::string> texts;
    for (const TokenList& tokens : units) texts.push_back(tokens.text());
    return !parse(texts).empty();
  };
  for (TokenList& tokens : units) {
    const Declarations declarations(tokens);
    for (std::size_t at = tokens.size(); at-- > 0;) {  // Inner calls first, since they are copied.
      if ((tokens[at] != "abs" && tokens[at] != "sign") || tokens[at + 1] != "(") continue;
      if (declarations.is_overloaded_for_odd_widths(tokens[at])) continue;
      const std::size_t last = tokens.after(at + 1) - 1;
      const unsigned kinds = declarations.kinds_in(at + 2, last);
      if ((kinds & odd_signed) == 0 || (kinds & variable) != 0) continue;
      if (tokens[at] == "abs" || ((kinds & floating) == 0 && !has_member(tokens, at + 2, last))) {
        rewrite_call(tokens, at);
        continue;
      }
      // A name may be a float here and an integer elsewhere. Only glslang can tell.
      TokenList before = tokens;
      rewrite_call(tokens, at);
      if (!compiles()) tokens = std::move(before);
    }
  }
}

}  // namespace crosskern::detail
