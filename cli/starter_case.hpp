// A case that runs a shader once on made-up data, for its author to edit.
#pragma once

#include <crosskern/interface.hpp>
#include <crosskern/value.hpp>
#include <string>

#include "cli/options.hpp"

namespace crosskern::cli {

/// Paths in it are absolute, so it runs wherever it is saved.
std::string starter_case(const Interface& interface, const Options& options,
                         const Constants& constants);

}  // namespace crosskern::cli
