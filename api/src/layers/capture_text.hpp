// The parts of a captured case that name things as the shader's author does.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "frontend/recipe.hpp"

namespace crosskern::detail {

/// A step's `shader`, relative to `folder`, and how to compile it. Empty unless each unit is a file
/// that still holds what was compiled. An embedded shader's source tree is looked for above
/// `folder` and above the working folder.
std::string source_keys(const Recipe& recipe, const std::filesystem::path& folder);

/// A step's `params` for one block of the interface. Nothing if names and text cannot say it all.
std::optional<std::string> param_keys(const Interface& interface, const Member& block,
                                      std::span<const std::byte> data);

/// Whether the block's records give back exactly these bytes.
bool fits_records(const Member& block, std::span<const std::byte> data);
/// Whether the numbers are few, and none is a NaN, whose bits text would lose.
bool fits_inline(const Member& block, std::span<const std::byte> data);
bool fits_inline(Scalar scalar, std::span<const std::byte> data);

}  // namespace crosskern::detail
