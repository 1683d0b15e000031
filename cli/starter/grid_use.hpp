// How a shader uses its place in the grid, as far as a starter case needs to know.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <utility>

namespace crosskern::cli {

/// One number that the host sets: the name of a struct's member or of a specialization constant,
/// and its index if that is a vector or an array.
using Slot = std::pair<std::string, std::uint32_t>;

/// How fast a number grows with the invocation's id on each axis: 4 for `4 * id.x + 1`. It is 0
/// where that is not known.
using Slopes = std::array<double, 3>;

/// Axes are bits: 1 for x, 2 for y and 4 for z.
struct GridUse {
  /// What a slot is compared with, as in `if (i < count)`.
  struct Bound {
    unsigned axes = 0;
    bool linear = false;     ///< It is one index made of several axes.
    bool inclusive = false;  ///< It may equal the slot, as in `if (i <= count)`.
    bool alone = true;       ///< No other slot is part of the limit.
    Slopes slopes{};
  };

  unsigned axes = 0;  ///< Those of the invocation's or group's id that choose an element or texel.
  unsigned compared = 0;  ///< Those that are compared with anything.
  std::map<Slot, Bound> bounds;
  /// The axes that a slot multiplies in a buffer's index, as in `v[id.y * pitch + id.x]`.
  std::map<Slot, unsigned> pitches;
  std::map<std::string, Slopes> indices;  ///< The steepest into each block, by its name.
  /// How many invocations fit the shortest array of fixed length that the id indexes, or 0.
  std::uint64_t fitting = 0;
};

/// Follows values through variables, arithmetic and calls, without regard to the order of the code.
GridUse find_grid_use(std::span<const std::uint32_t> spirv,
                      const std::array<std::uint32_t, 3>& group_size);

}  // namespace crosskern::cli
