#include "execute/replays.hpp"

#include <algorithm>

namespace crosskern::detail {

constexpr std::size_t most_batches = 16;

const std::shared_ptr<Batch>& Replays::current(Queue& queue, std::span<const Step> steps) {
  std::shared_ptr<Batch> made;
  if (has_any() && (is_outdated_ || batches_.size() > 1)) {
    queue.wait_for(queue.last_submitted(), {});  // Lets go of what has ended.
    const auto old_end = batches_.end() - (is_outdated_ ? 0 : 1);
    auto spare = old_end;
    for (auto each = batches_.begin(); each != old_end; ++each) {
      if (each->use_count() > 1) continue;
      queue.unbind(**each);
      spare = each;
    }
    if (is_outdated_ && spare != old_end) {
      made = std::move(*spare);
      batches_.erase(spare);
      if (!queue.revise(*made, steps)) made.reset();
    }
  }
  if (has_any() && !is_outdated_) return batches_.back();
  if (!made) made = queue.prepare(steps);
  if (batches_.size() == most_batches) batches_.erase(batches_.begin());
  is_outdated_ = false;
  return batches_.emplace_back(std::move(made));
}

}  // namespace crosskern::detail
