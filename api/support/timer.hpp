// Times work on the host's clock and on a device's. `crosskern bench` adds the statistics.
#pragma once

#include <algorithm>
#include <chrono>
#include <crosskern/device.hpp>
#include <functional>
#include <optional>
#include <vector>

namespace crosskern::support {

/// Runs from when it is made.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return Seconds(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

template <class Work>
double wall_seconds(const Work& work) {
  const Stopwatch watch;
  work();
  return watch.seconds();
}

/// The seconds of one run.
struct Times {
  double wall = 0;            ///< From submitting until the wait returns.
  std::optional<double> gpu;  ///< Between timestamps, where the device has them.

  [[nodiscard]] double best() const { return gpu.value_or(wall); }
};

/// Work that is recorded once, `runs` times in a row, and replayed for each measurement.
class Timer {
 public:
  Timer(Device device, const std::function<void(Commands&)>& record, int runs = 1)
      : device_(std::move(device)), commands_(device_.commands()), runs_(runs) {
    if (device_.has(Feature::timestamps)) commands_.timestamp();
    for (int run = 0; run < runs; ++run) record(commands_);
    if (device_.has(Feature::timestamps)) commands_.timestamp();
  }

  Times measure() const {  // NOLINT(modernize-use-nodiscard): a warm-up has no use for the times.
    const Stopwatch watch;
    const Submission submission = device_.submit(commands_);
    submission.wait();
    Times times{.wall = watch.seconds() / runs_};
    if (device_.has(Feature::timestamps))
      times.gpu = submission.timestamps().back().count() / runs_;
    return times;
  }
  double operator()() const { return measure().best(); }

 private:
  Device device_;
  Commands commands_;
  int runs_;
};

/// An idle GPU takes half of this to raise its clocks.
inline constexpr double warm_up_seconds = 0.3;

/// Repeats `work` for that long, or on a software driver for `software_seconds`.
template <class Work>
void warm_up(const Device& device, const Work& work, double software_seconds = 0) {
  const double seconds = device.info().software ? software_seconds : warm_up_seconds;
  for (const Stopwatch watch; watch.seconds() < seconds;) work();
}

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

inline double median_of(int count, const std::function<double()>& sample) {
  std::vector<double> samples(count);
  std::ranges::generate(samples, sample);
  return median(std::move(samples));
}

}  // namespace crosskern::support
