// Asks glslang what it made of a token. The token gets a line number of its own, which the syntax
// tree then shows.
#pragma once

#include "frontend/tokens.hpp"

namespace crosskern::detail {

/// Puts the token at `at` on a line that stands for the index `label`.
void label_token(TokenList& tokens, std::size_t at, std::size_t label);
/// The labels of the nodes whose line in the tree contains `node`.
std::set<std::size_t> find_labels(std::string_view tree, std::string_view node);

}  // namespace crosskern::detail
