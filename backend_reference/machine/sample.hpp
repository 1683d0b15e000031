// Gives each group of a grid once, in an order whose every beginning is a fair sample.
#pragma once

#include <deque>
#include <set>

#include "backend_reference/executor.hpp"

namespace crosskern::reference {

class Sample {
 public:
  explicit Sample(Triple grid) : grid_(grid) {}

  [[nodiscard]] std::uint64_t size() const { return std::uint64_t{grid_[0]} * grid_[1] * grid_[2]; }
  /// The next groups: in rising order, but for the calls below.
  std::vector<Triple> take(std::uint64_t count);
  /// The last group comes next, then the corners and the middle of each edge and face.
  void take_edges_next();
  /// Starts a third of the way in, and wraps around. It must come first.
  void rotate() { position_ = (size() / 3 + 1) % size(); }
  /// After those, the groups come from all over the grid.
  void spread();

 private:
  Triple grid_;
  std::deque<std::uint64_t> first_;
  std::set<std::uint64_t> early_;  ///< All that were ever in `first_`.
  std::uint64_t position_ = 0;
  std::uint64_t stride_ = 1;
  std::uint64_t visited_ = 0;
};

}  // namespace crosskern::reference
