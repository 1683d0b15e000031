// A grid, lengths and parameters that fit each other, guessed from a shader.
#pragma once

#include <array>
#include <crosskern/interface.hpp>
#include <cstdint>
#include <vector>

#include "cli/starter/grid_use.hpp"

namespace crosskern::cli {

/// The data is a line, a square or a cube of elements, and one invocation runs for each. The grid
/// has several work groups on each of its axes.
class Sizes {
 public:
  Sizes(const Interface& interface, GridUse use);

  /// The elements of a buffer, which are more where an invocation takes several.
  [[nodiscard]] std::uint64_t elements(const Resource& buffer) const;
  [[nodiscard]] const std::vector<std::uint64_t>& threads() const { return threads_; }
  /// The length of one side of an image.
  [[nodiscard]] std::uint64_t side(std::uint32_t axis) const { return axis < rank_ ? side_ : 1; }

  /// Whether the shader holds its id against this member.
  [[nodiscard]] bool is_bound(const Member& member) const;
  /// Whether a member of floats holds a size, as `vec2 resolution` does.
  [[nodiscard]] bool holds_size(const Member& member) const;
  /// The value for one component of an integer member of a block. What is neither a size nor an
  /// offset is 1, since a zero is so often a divisor, a stride or a loop's step.
  [[nodiscard]] std::uint64_t value(const Member& member, std::uint32_t component) const;
  /// The constant's default, unless that is 0 or 1 and it bounds the id.
  [[nodiscard]] Value value(const SpecializationConstant& constant) const;

 private:
  void choose_side(const std::array<std::uint32_t, 3>& group, std::uint32_t grid_rank);
  [[nodiscard]] std::uint64_t reach(const Slopes& slopes) const;

  GridUse use_;
  std::uint32_t rank_ = 1;  ///< Of the data.
  std::uint64_t side_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t longest_bound_ = 0;  ///< Any buffer may be indexed up to it.
  bool line_ = false;                ///< The grid has one axis, and the data several.
  std::vector<std::uint64_t> threads_;
};

}  // namespace crosskern::cli
