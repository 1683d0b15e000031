// Expressions that glslang may fold wrongly, each with a form that it folds rightly.
#pragma once

#include "frontend/tokens.hpp"

namespace crosskern::detail {

struct Suspect {
  std::size_t first = 0;
  std::size_t end = 0;
  /// Empty if the shader has taken a name that it needs.
  std::string right_form;
  /// An expression, too. It does not compile for types that the form does not fit.
  std::string is_wrong;
};

/// Inner ones come first.
std::vector<Suspect> find_suspects(const TokenList& tokens);

}  // namespace crosskern::detail
