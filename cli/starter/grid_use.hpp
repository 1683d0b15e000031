// How a shader uses its place in the grid, as far as a starter case needs to know.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>

namespace crosskern::cli {

/// Axes are bits: 1 for x, 2 for y and 4 for z.
struct GridUse {
  unsigned axes = 0;  ///< Those of the invocation's or group's id that choose an element or texel.
  /// The names of block members that an id is compared with, as in `if (i < count)`.
  std::set<std::string> bounds;
  std::set<std::string> linear;  ///< Those of them that bound an index made of several axes.
};

/// Follows values through variables, arithmetic and calls, without regard to the order of the code.
GridUse find_grid_use(std::span<const std::uint32_t> spirv);

}  // namespace crosskern::cli
