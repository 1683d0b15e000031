// The built-in workloads under google-benchmark, as WORKLOAD/BACKEND, with all of its flags.
#include <benchmark/benchmark.h>

#include <crosskern/crosskern.hpp>
#include <cstdio>
#include <optional>
#include <string>

#include "bench/workloads/workloads.hpp"
#include "support/timer.hpp"

namespace crosskern::bench {
namespace {

/// google-benchmark calls a benchmark several times, so the last workload stays prepared.
struct Prepared {
  std::string name;
  std::optional<support::Timer> timer;
  int failures = 0;
};

void run(benchmark::State& state, const Device& device, const Workload& workload,
         const std::string& title, Prepared& last) {
  try {
    if (last.name != title) {
      last.name.clear();
      last.timer.reset();
      const PreparedWorkload work = workload.prepare(device);
      last.timer.emplace(device, work.record).measure();
      work.check();
      last.name = title;
    }
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime((*last.timer)());
  } catch (const std::exception& error) {
    const auto* known = dynamic_cast<const Error*>(&error);
    if (known == nullptr || known->code() != Errc::unsupported) ++last.failures;
    state.SkipWithError(error.what());
    return;
  }
  constexpr auto rate = benchmark::Counter::kIsIterationInvariantRate;
  if (workload.bytes > 0) state.counters["GB"] = {workload.bytes / 1e9, rate};
  if (workload.flops > 0) state.counters["TFLOP"] = {workload.flops / 1e12, rate};
  state.SetLabel(workload.size + (device.info().software ? ", software driver" : ""));
}

int run_all() {
  std::vector<Device> devices;
  bool software = false;
  for (const Backend backend : all_backends) {
    try {
      const DeviceInfo& info = devices.emplace_back(open_device({.backend = backend})).info();
      benchmark::AddCustomContext(std::string(name(backend)), info.name + ", " + info.driver);
      software = software || info.software;
    } catch (const Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
  }
  Prepared last;
  const std::vector<Workload> all = workloads(software ? WorkloadSize::small : WorkloadSize::full);
  for (const Workload& workload : all) {
    for (const Device& device : devices) {
      const std::string title = workload.name + "/" + std::string(name(device.info().backend));
      const auto body = [&, title](benchmark::State& state) {
        run(state, device, workload, title, last);
      };
      benchmark::RegisterBenchmark(title.c_str(), body)
          ->UseManualTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
  return last.failures != 0 ? 1 : matched == 0 ? 3 : 0;
}

}  // namespace
}  // namespace crosskern::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  return crosskern::bench::run_all();
}
