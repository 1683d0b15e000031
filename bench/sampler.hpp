// Times the same work on several devices, in turns.
#pragma once

#include <crosskern/device.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/session/session.hpp"
#include "support/timer.hpp"

namespace crosskern::bench {

struct SampleOptions {
  double seconds = 2;       ///< The budget for one case, on all of its devices together.
  bool cold_cache = false;  ///< Push the data out of the device's caches before each sample.
};

/// Work that is ready to be timed on one target.
class Subject {
 public:
  using Record = std::function<void(Commands&)>;

  /// `restore` goes before each sample and is not timed.
  Subject(std::size_t target, Device device, const Record& whole, const Record& restore,
          const SampleOptions& options);
  /// A part of the whole, in order, which is also timed alone.
  void add_step(std::string label, const Record& step);

  [[nodiscard]] std::size_t target() const { return target_; }
  /// Runs the whole once, and gives the wall time.
  double run(bool keep);
  void run_steps();

  conformance::Timing timing;

 private:
  std::size_t target_;
  Device device_;
  Commands before_;
  support::Timer whole_;
  std::vector<support::Timer> steps_;
};

/// Warms up and samples until every interval is tight or the budget ends. Each subject's timing
/// goes to its cell, unless that has failed.
void sample(conformance::Attempt& attempt, std::vector<Subject>& subjects,
            const SampleOptions& options);

}  // namespace crosskern::bench
