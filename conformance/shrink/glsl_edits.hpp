// Ways to make a shader smaller. They follow its grammar but know nothing of its types, so many
// give a shader that does not compile.
#pragma once

#include "conformance/shrink/glsl_text.hpp"

namespace crosskern::conformance::shrink {

/// The tokens from `begin` up to `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct Splice {
  Span span;
  Tokens tokens;
};

/// A splice that starts inside another one is left out.
using Edit = std::vector<Splice>;

Tokens edited(const Tokens& tokens, Edit edit);

/// Each list has the edits that promise most at its front.
struct Edits {
  std::vector<Edit> removals;     ///< Of statements, declarations and directives.
  std::vector<Edit> unwrappings;  ///< A body in place of its loop or branch, or of its call.
  std::vector<Edit> expressions;  ///< An operand or a constant in place of an expression.
  std::vector<Edit> details;      ///< Fewer parameters, members and qualifiers; smaller numbers.
};

Edits find_edits(const Tokens& tokens);

/// Removes all of the neighbours, then each half, each quarter and so on, from the last.
void add_removals(const std::vector<Span>& neighbours, std::vector<Edit>& edits);

}  // namespace crosskern::conformance::shrink
