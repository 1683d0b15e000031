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
  /// Where a changeable dispatch has gone.
  struct Site {
    std::size_t command = 0;
    Region values;  ///< Its blocks that are set by value.
    Premises premises;
  };
  std::shared_ptr<Driver> driver;
  std::vector<Use> uses;       ///< With what is bound to changeable dispatches at the end.
  std::size_t fixed_uses = 0;  ///< Those before that.
  std::vector<std::shared_ptr<Program>> programs;
  std::optional<IndirectGuard> guard;  ///< If it has indirect dispatches.
  std::vector<backend::Command> commands;
  std::vector<Site> sites;
  std::unique_ptr<backend::Batch> prepared;
  std::uint32_t ways = 0;  ///< The backend::Use bits of all its commands.
  std::size_t timestamps = 0;
  backend::Ticket last = 0;  ///< Its latest submission. Guarded by the queue.
};

/// Each step becomes one of the batch's commands, so the temporaries must have been placed.
void lower(const Expansion& work, bool places_barriers, Batch& batch);

/// Gives a batch the present grids and arguments of the steps that it was made from, and allocates
/// nothing. False if they need other commands, and then the batch is of no more use.
bool revise(Batch& batch, std::span<const Step> steps, const Limits& limits);

}  // namespace crosskern::detail
