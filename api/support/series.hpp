// Samples of a time, with their median and its interval. docs/benchmarking.md gives the method.
//
// Neighbouring samples share the machine's mood, so they are not independent. All statistics
// therefore work on the medians of a few long blocks of samples.
#pragma once

#include <string>
#include <vector>

namespace crosskern::support {

/// Times in seconds, with statistics that bench/statistics.hpp computes.
struct Series {
  std::vector<double> samples;  ///< In the order taken.
  std::vector<double> blocks;   ///< The medians of consecutive runs of samples.
  double median = 0;
  double low = 0;  ///< With `high`, a 95% interval for the median.
  double high = 0;
};

struct StepTiming {
  std::string label;
  Series gpu;
  Series wall;
};

struct Timing {
  Series gpu;  ///< Empty if the device has no timestamps.
  Series wall;
  std::vector<StepTiming> steps;
  double compile_seconds = 0;  ///< Source to SPIR-V.
  double kernel_seconds = 0;   ///< SPIR-V to kernels.
  double first_run_seconds = 0;
  bool cold_cache = false;
  std::string arithmetic;  ///< Its ceiling: "fma", "matrix", "split", or empty if none fits.
  double peak_bytes_per_second = 0;  ///< The ceilings for this work, or 0.
  double peak_flops = 0;

  [[nodiscard]] const Series& best_clock() const { return gpu.samples.empty() ? wall : gpu; }
};

/// The fewest samples that give a 95% interval.
inline constexpr std::size_t min_samples = 6;

/// Fills in everything from `series.samples`.
void summarize(Series& series);

}  // namespace crosskern::support
