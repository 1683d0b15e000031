// Times the same work on several devices, in turns.
#pragma once

#include <crosskern/device.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/series.hpp"
#include "support/timer.hpp"

namespace crosskern::support {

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
  [[nodiscard]] const Device& device() const { return device_; }
  /// Runs the whole once, and gives the wall time.
  double run(bool keep);
  void run_steps();

  Timing timing;

 private:
  std::size_t target_;
  Device device_;
  Commands before_;
  Timer whole_;
  std::vector<Timer> steps_;
};

/// Runs some of a subject's work, which may take that many seconds more than usual. False if the
/// subject has failed, now or before.
using Attempt = std::function<bool(const Subject&, const std::function<void()>& work, double more)>;

/// Warms up and samples until every interval is tight or the budget ends, and sums up each timing.
void sample(std::span<Subject> subjects, const SampleOptions& options, const Attempt& attempt);

}  // namespace crosskern::support
