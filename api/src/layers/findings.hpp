// Carries findings to the user's handler, and failures to the wait or read that must throw them.
//
// A failure belongs to the thread that submitted its work, whose next wait or read throws it.
// Another thread takes it only where it would otherwise be lost or mislead: see `takes()`.
#pragma once

#include <crosskern/device.hpp>
#include <functional>
#include <map>
#include <mutex>
#include <variant>

#include "execute/queue.hpp"

namespace crosskern::detail {

/// What a thread has just waited for.
struct Waited {
  bool for_device = false;
  backend::Ticket submission = 0;
  std::uint64_t storage = 0;  ///< The serial of what it read.
};

class Findings {
 public:
  explicit Findings(const DeviceOptions& options);

  /// While one lives, failures are thrown even if a handler has taken them.
  class Insisting {
   public:
    explicit Insisting(Findings& findings) : count_(findings.insisting_) { ++count_; }
    Insisting(const Insisting&) = delete;
    Insisting& operator=(const Insisting&) = delete;
    ~Insisting() { --count_; }

   private:
    std::atomic<int>& count_;
  };

  /// Makes `first` keep this one's failures, for the second device of a comparing one.
  void pass_failures_to(Findings& first) { keeper_ = &first; }

  /// For work of the calling thread.
  void report(const Finding& finding);
  /// Says that the calling thread has submitted work, which is where its reports so far came from.
  void note_submission(backend::Ticket ticket, std::span<const Step> steps);
  void add(Refusal refusal);

  /// Throws for the failures that the calling thread takes.
  void throw_failures(const Waited& waited);

 private:
  struct Failure {
    std::variant<Finding, Error> what;
    Origin origin;  ///< Without a ticket while its thread is still submitting.
  };
  struct Caller {
    bool has_waited = false;
    bool has_work = false;  ///< Submitted since it last waited for the whole device.
  };

  Caller& caller();
  bool takes(const Failure& failure, const Waited& waited);

  std::function<void(const Finding&)> handler_;
  bool throws_;
  std::atomic<int> insisting_ = 0;
  bool prints_notes_;
  Findings* keeper_ = this;
  std::mutex handler_mutex_;
  std::mutex mutex_;
  std::vector<Failure> failures_;
  std::map<ThreadToken, Caller, std::owner_less<>> callers_;
};

}  // namespace crosskern::detail
