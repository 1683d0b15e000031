// Where a piece of work came from, so that its failure reaches the right caller.
#pragma once

#include <crosskern/error.hpp>
#include <memory>
#include <set>

#include "backend/contract.hpp"

namespace crosskern::detail {

/// Stands for a thread, and expires when that ends. A thread's id would be used again.
using ThreadToken = std::weak_ptr<const void>;

inline ThreadToken this_thread() {
  // A static object's destructor may use a device after the thread's own objects are gone.
  thread_local bool has_ended = false;
  struct Life {
    ~Life() { has_ended = true; }
    std::shared_ptr<char> token = std::make_shared<char>();
  };
  if (has_ended) return {};
  thread_local const Life life;
  return life.token;
}

struct Origin {
  ThreadToken thread;
  backend::Ticket ticket = 0;
  std::shared_ptr<const std::set<std::uint64_t>> written;  ///< By Storage::serial.
};

/// Work that was submitted and then turned out to be over a limit.
struct Refusal {
  Error error;
  Origin origin;
};

}  // namespace crosskern::detail
