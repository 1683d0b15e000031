// The built-in benchmarks' work, written once for every backend. Timing is the caller's job.
#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/device.hpp>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::bench {

/// A workload's kernels and data on one device. Its work may run any number of times.
struct PreparedWorkload {
  /// Appends one run of the work.
  std::function<void(Commands&)> record;
  /// Call after a run. Throws conformance::Mismatch if the result is wrong.
  std::function<void()> check;
  std::string plan;  ///< This and the next are those of its conformance::Job.
  std::uint32_t matrix_products = 0;
};

struct Workload {
  std::string name;  ///< Letters, digits, '_' and '/'. The same at both sizes.
  std::string size;  ///< For people, such as "8192x8192".
  double bytes = 0;  ///< Read plus written in one run. 0 where bandwidth is not the measure.
  double flops = 0;  ///< Operations in one run. 0 where arithmetic is not the measure.
  std::function<PreparedWorkload(const Device&)> prepare;
};

enum class WorkloadSize : std::uint8_t {
  small,  ///< Milliseconds on a software driver.
  full,   ///< Fills a large GPU, and holds up to about 2 GiB on it.
};

/// The workloads that measure a device's ceilings for arithmetic.
inline constexpr std::string_view fma_workload = "fma";
inline constexpr std::string_view matrix_workload = "matrix";

/// For work that reads and writes `bytes` in all, the ceiling is the best of these copies. They
/// move about as many, and their names tell how many.
std::vector<Workload> copy_ceilings(double bytes);

/// Cheap: nothing is allocated before `prepare`.
std::vector<Workload> workloads(WorkloadSize size);

}  // namespace crosskern::bench
