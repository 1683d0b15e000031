#include "execute/barriers.hpp"

#include <algorithm>

namespace crosskern::detail {

bool BarrierPlanner::Ranges::overlaps(std::uint64_t begin, std::uint64_t end) const {
  const auto after = ends_.lower_bound(end);
  return begin < end && after != ends_.begin() && std::prev(after)->second > begin;
}

void BarrierPlanner::Ranges::insert(std::uint64_t begin, std::uint64_t end) {
  if (begin == end) return;
  auto after = ends_.upper_bound(end);
  while (after != ends_.begin() && std::prev(after)->second >= begin) {
    begin = std::min(begin, std::prev(after)->first);
    end = std::max(end, std::prev(after)->second);
    ends_.erase(std::prev(after));
  }
  ends_.emplace_hint(after, begin, end);
}

bool BarrierPlanner::add(std::span<const Touch> touches) {
  const bool hazard = std::ranges::any_of(touches, [&](const Touch& touch) {
    const History& history = since_barrier_[touch.resource];
    return (touch.writes ? history.touched : history.written)
        .overlaps(touch.offset, touch.offset + touch.size);
  });
  if (hazard) since_barrier_ = {};
  for (const Touch& touch : touches) {
    History& history = since_barrier_[touch.resource];
    history.touched.insert(touch.offset, touch.offset + touch.size);
    if (touch.writes) history.written.insert(touch.offset, touch.offset + touch.size);
  }
  return hazard;
}

}  // namespace crosskern::detail
