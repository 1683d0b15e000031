// Symptom: glslang folds abs() of an 8-, 16- or 64-bit constant to that constant, and sign() of one
// to rubbish. They become functions that it folds rightly, so they stay constant expressions.
#include <fmt/format.h>

#include <utility>

#include "frontend/repairs/kinds.hpp"
#include "frontend/repairs/repairs.hpp"

namespace crosskern::detail {
namespace {

using enum Declarations::Kind;

// What abs() becomes is right for every type. What sign() becomes compiles only for signed
// integers, since abs() makes a float of an unsigned one.
void rewrite_call(TokenList& tokens, std::size_t at, bool may_be_unsigned) {
  const bool is_abs = tokens[at] == "abs";
  const std::size_t last = tokens.after(at + 1) - 1;
  const std::string x = tokens.join(at + 2, last);
  const std::string minus_one = fmt::format("~{1}(({0}) - ({0}))", x, may_be_unsigned ? "abs" : "");
  tokens.replace(at, is_abs ? "abs(max(abs" : "clamp");
  tokens.insert_before(
      last, is_abs ? fmt::format("), -abs({}))", x) : fmt::format(", {0}, -{0}", minus_one));
}

// Of all calls, only a folded one gives a constant index, which glslang rejects here.
void probe_call(TokenList& tokens, std::size_t at) {
  const std::size_t end = tokens.after(at + 1);
  const std::string call = tokens.join(at, end);
  tokens.insert_before(at, fmt::format("(int[](0)[1 + int({0} == {0})] == 0 ? {0} : ", call));
  tokens.replace(end - 1, tokens.spelling(end - 1) + ")");
}

bool has_member(const TokenList& tokens, std::size_t first, std::size_t end) {
  while (first < end && tokens[first] != ".") ++first;
  return first < end;
}

}  // namespace

void repair_constant_functions(std::span<TokenList> units, const Parser& parse) {
  bool has_free_names = false;
  for (TokenList& tokens : units) {
    const auto compiles_after = [&](const auto& edit) {
      TokenList before = tokens;
      edit();
      const bool compiles = !parse(texts_of(units)).empty();
      tokens = std::move(before);
      return compiles;
    };
    const Declarations declarations(tokens);
    for (std::size_t at = tokens.size(); at-- > 0;) {  // Inner calls first, since they are copied.
      const bool is_abs = tokens[at] == "abs";
      if ((!is_abs && tokens[at] != "sign") || tokens[at + 1] != "(") continue;
      const std::size_t last = tokens.after(at + 1) - 1;
      const unsigned kinds = declarations.kinds_in(at + 2, last);
      if ((kinds & odd_signed) == 0 || (kinds & variable) != 0 || declarations.declares(at))
        continue;
      if (declarations.has_function(tokens[at], 1, odd_signed) &&
          (!compiles_after([] {}) || compiles_after([&] { probe_call(tokens, at); }))) {
        continue;
      }
      if (!std::exchange(has_free_names, true)) {
        for (const char* name : {"abs", "max", "clamp"}) rename_variables(units, name);
      }
      const auto rewrite = [&] { rewrite_call(tokens, at, (kinds & unsigned_integer) != 0); };
      // A name may be a float here and an integer elsewhere. Only glslang can tell.
      const bool may_differ =
          (kinds & (floating | unsigned_integer)) != 0 || has_member(tokens, at + 2, last);
      if (!is_abs && may_differ && !compiles_after(rewrite)) continue;
      declarations.require_built_in(is_abs ? "max" : "clamp", is_abs ? 2 : 3, odd_signed, at);
      rewrite();
    }
  }
}

}  // namespace crosskern::detail
