// A grid, lengths and parameters that fit each other, guessed from a shader.
#pragma once

#include <array>
#include <crosskern/interface.hpp>
#include <cstdint>
#include <vector>

#include "cli/starter/grid_use.hpp"

namespace crosskern::cli {

/// The data is a line of `elements()`, or a square or cube with that many, and one invocation runs
/// for each. The grid has several work groups on each of its axes.
class Sizes {
 public:
  Sizes(const Interface& interface, GridUse use);

  [[nodiscard]] std::uint64_t elements() const { return elements_; }
  [[nodiscard]] const std::vector<std::uint64_t>& threads() const { return threads_; }
  /// The length of one side of an image.
  [[nodiscard]] std::uint64_t side(std::uint32_t axis) const { return axis < rank_ ? side_ : 1; }

  /// Whether the shader holds its id against this member.
  [[nodiscard]] bool is_bound(const Member& member) const {
    return use_.bounds.contains(member.name);
  }
  /// The value for one component of an integer member of a block. What is neither a size nor an
  /// offset is 1, since a zero is so often a divisor, a stride or a loop's step.
  [[nodiscard]] std::uint64_t value(const Member& member, std::uint32_t component) const;

 private:
  GridUse use_;
  std::uint32_t rank_ = 1;  ///< Of the data.
  std::uint64_t side_ = 0;
  std::uint64_t elements_ = 0;
  std::vector<std::uint64_t> threads_;
};

}  // namespace crosskern::cli
