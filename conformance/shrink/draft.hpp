// The case that is being shrunk, as a TOML document that names no other file.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "conformance/case/toml/document.hpp"

namespace crosskern::conformance::shrink {

std::string to_toml(const Node& draft);

/// The text of each unit of each shader.
std::vector<std::string*> sources_of(Node& draft);

/// Drops the bindings, parameters and constants that no shader names, and the resources that no
/// step names.
void prune(Node& draft);

/// Puts these entries into the table `expect`, in place of any for the same resources.
void set_expectations(Node& draft, const Node& added);

using Change = std::function<void(Node& draft)>;

/// Fewer steps, options and groups, and less or plainer data.
std::vector<Change> find_changes(const Node& draft);

}  // namespace crosskern::conformance::shrink
