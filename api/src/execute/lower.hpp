// Turns steps into the contract's commands, with barriers between them.
#pragma once

#include <span>

#include "execute/indirect.hpp"
#include "record/step.hpp"

namespace crosskern::detail {

class Queue;

/// Steps that are ready to submit, and all that they need alive.
struct Batch {
  struct Use {
    std::shared_ptr<Storage> storage;
    bool writes = false;
  };
  std::shared_ptr<Driver> driver;
  std::vector<Use> uses;
  std::vector<std::shared_ptr<Program>> programs;
  std::optional<IndirectGuard> guard;  ///< If it has indirect dispatches.
  std::unique_ptr<backend::Batch> prepared;
  std::uint32_t ways = 0;  ///< Of using memory, as backend::Use.
  std::size_t timestamps = 0;
  backend::Ticket last = 0;  ///< Its latest submission. Guarded by the queue.
};

/// Fills `batch`, except for `prepared`. Scratch memory comes from the queue.
std::vector<backend::Command> lower(std::span<const Step> steps, Queue& queue, Batch& batch);

}  // namespace crosskern::detail
