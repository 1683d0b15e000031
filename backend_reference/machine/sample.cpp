#include "backend_reference/machine/sample.hpp"

#include <numbers>
#include <numeric>

namespace crosskern::reference {

std::vector<Triple> Sample::take(std::uint64_t count) {
  std::vector<Triple> groups;
  while (groups.size() < count && (!first_.empty() || visited_ < size())) {
    std::uint64_t index = 0;
    if (!first_.empty()) {
      index = first_.front();
      first_.pop_front();
    } else {
      if (visited_++ != 0) position_ = (position_ + stride_) % size();
      index = position_;
      if (early_.contains(index)) continue;
    }
    groups.push_back({static_cast<std::uint32_t>(index % grid_[0]),
                      static_cast<std::uint32_t>(index / grid_[0] % grid_[1]),
                      static_cast<std::uint32_t>(index / grid_[0] / grid_[1])});
  }
  return groups;
}

void Sample::take_edges_next() {
  const auto along = [&](std::size_t axis) {
    return std::array<std::uint64_t, 3>{grid_[axis] - 1, 0, grid_[axis] / 2};
  };
  for (const std::uint64_t z : along(2)) {
    for (const std::uint64_t y : along(1)) {
      for (const std::uint64_t x : along(0)) {
        const std::uint64_t index = (z * grid_[1] + y) * grid_[0] + x;
        if (index != 0 && early_.insert(index).second) first_.push_back(index);
      }
    }
  }
}

// Steps of the golden section leave no large gap, and one that shares no factor with the size
// reaches every group.
void Sample::spread() {
  stride_ = static_cast<std::uint64_t>(static_cast<double>(size()) / std::numbers::phi);
  while (std::gcd(stride_, size()) != 1) ++stride_;
}

}  // namespace crosskern::reference
