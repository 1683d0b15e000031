// Turns steps into the contract's commands, with barriers between them. It calls no device.
#pragma once

#include "execute/expand.hpp"

namespace crosskern::detail {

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

/// Each step becomes one command, so the temporaries must have been placed. Notes in `batch` what
/// the commands use.
std::vector<backend::Command> lower(const Expansion& work, bool places_barriers, Batch& batch);

}  // namespace crosskern::detail
