// Reads the keys of a step that need to know nothing of the rest of the case.
#pragma once

#include "conformance/case/toml/document.hpp"

namespace crosskern::conformance {

/// A macro's or a swept value's text. A float keeps its point, as GLSL needs.
std::string spell(const Node& node, std::string_view what);

/// Whether `name` is a whole word of the expression.
bool mentions(const std::string& expression, const std::string& name);

/// Applies `replace`. Longer texts go first, so that "$size" cannot spoil "$size_x".
void replace_text(const Node& node, std::vector<Source>& units);

/// The entries of a step's `bind`.
std::vector<std::pair<std::string, const Node*>> binds_in(const Node& node);

}  // namespace crosskern::conformance
