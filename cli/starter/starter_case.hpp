// A case that runs a shader on made-up data, for its author to edit.
#pragma once

#include <crosskern/shader.hpp>
#include <filesystem>
#include <optional>
#include <string>

#include "cli/options.hpp"

namespace crosskern::cli {

/// Paths in it are relative to `folder`, where it is to be saved. If that is not known they are
/// relative to the working folder, but a path that was given as absolute and lies outside stays so.
std::string starter_case(const Shader& shader, const Options& options, const Constants& constants,
                         const std::optional<std::filesystem::path>& folder);

}  // namespace crosskern::cli
