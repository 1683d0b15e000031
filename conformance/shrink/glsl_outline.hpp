// Where the declarations, statements and expressions of a shader lie. Any text gives an outline:
// what the grammar does not explain, as with some macros, counts as one statement.
#pragma once

#include "conformance/shrink/glsl_edits.hpp"

namespace crosskern::conformance::shrink {

struct Outline {
  struct Expression {
    Span span;
    std::vector<std::size_t> operands;  ///< In `expressions`, where they come before it.
  };
  /// A block, a branch or a loop, and what may stand in its place.
  struct Compound {
    Span span;
    std::vector<Span> bodies;
    Span start;  ///< The first statement of a `for`.
  };
  struct Function {
    Span span;
    std::size_t name = 0;
    Span body;  ///< Without its braces.
  };
  /// `T name = value;`
  struct Variable {
    Span span;
    std::size_t name = 0;
    std::size_t scope_end = 0;
  };

  explicit Outline(const Tokens& text);

  /// Empty outside the text.
  [[nodiscard]] std::string_view at(std::size_t i) const {
    return i < tokens.size() ? std::string_view(tokens[i]) : std::string_view();
  }
  /// The token after this one or, if it opens a bracket or an `#if`, after the one that closes it.
  [[nodiscard]] std::size_t after(std::size_t i) const { return i < ends.size() ? ends[i] : i + 1; }
  /// What lies between the separators inside the bracket that opens here.
  [[nodiscard]] std::vector<Span> items(std::size_t open, std::string_view separator = ",") const;

  const Tokens& tokens;
  std::vector<std::size_t> ends;
  std::vector<std::vector<Span>> lists;  ///< Of neighbouring statements, outer ones first.
  std::vector<Compound> compounds;
  std::vector<Expression> expressions;
  std::vector<Function> functions;
  std::vector<Variable> variables;
  std::vector<std::size_t> member_lists;  ///< The brace of each struct and interface block.
};

}  // namespace crosskern::conformance::shrink
