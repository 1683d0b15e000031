// The batches of one list of steps. A batch that is under way cannot change, so a list that changes
// between submissions has a few, and revises one that has ended.
#pragma once

#include "execute/queue.hpp"

namespace crosskern::detail {

class Replays {
 public:
  /// A step was added or removed.
  void forget() { batches_.clear(); }
  /// A changeable dispatch has changed.
  void outdate() { is_outdated_ = true; }
  [[nodiscard]] bool has_any() const { return !batches_.empty(); }

  /// The batch for the steps as they are now. Allocates nothing once there are enough.
  const std::shared_ptr<Batch>& current(Queue& queue, std::span<const Step> steps);

 private:
  std::vector<std::shared_ptr<Batch>> batches_;  ///< The newest is the last.
  bool is_outdated_ = false;
};

}  // namespace crosskern::detail
