// Runs google-benchmark benchmarks once on every backend.
//
//   void saxpy(benchmark::State& state, const crosskern::Device& device) {
//     ... make the data, and check one run's result ...
//     crosskern::time_on_device(state, device, [&](crosskern::Commands& commands) { ... });
//   }
//   CROSSKERN_BENCHMARK_ON_EVERY_BACKEND(saxpy);
//
// The program exits with 1 if a benchmark throws, if a backend that CROSSKERN_REQUIRE names has no
// device, or if none of the chosen benchmarks ran. A missing device or feature is otherwise
// skipped.
#pragma once

#include <benchmark/benchmark.h>

#include <crosskern/crosskern.hpp>
#include <crosskern/required.hpp>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iostream>
#include <string>

namespace crosskern {

/// The benchmark's loop: records the work once, warms it up, and reports its time on the GPU.
inline void time_on_device(benchmark::State& state, const Device& device,
                           const std::function<void(Commands&)>& record) {
  Commands commands = device.commands();
  record(commands.timestamp());
  device.submit(commands.timestamp()).wait();
  for ([[maybe_unused]] const auto iteration : state) {
    state.SetIterationTime(device.submit(commands).timestamps().back().count());
  }
}

namespace detail {

/// BENCHMARK_MAIN() returns 0 whatever happened, so a failure sets the status as the program ends.
struct BenchmarkVerdict {
  bool tried = false;
  bool ran = false;
  bool failed = false;

  ~BenchmarkVerdict() {
    if (!failed && ran == tried) return;
    std::cout.flush();
    std::cerr << (failed ? "crosskern: a benchmark failed\n" : "crosskern: no benchmark ran\n");
    std::fflush(nullptr);
    std::_Exit(1);
  }
};
inline BenchmarkVerdict benchmark_verdict;

inline bool register_benchmarks(const std::string& title,
                                void (*run)(benchmark::State&, const Device&)) {
  for (const Backend backend : all_backends) {
    benchmark::RegisterBenchmark(
        (title + "/" + std::string(name(backend))).c_str(),
        [=](benchmark::State& state) {
          benchmark_verdict.tried = true;
          bool required = false;
          try {
            required = is_required(backend);
            const Device device = open_device({.backend = backend});
            state.SetLabel(device.info().name + (device.info().software ? " (software)" : ""));
            run(state, device);
            if (!state.error_occurred()) benchmark_verdict.ran = true;
          } catch (const Error& error) {
            const bool excused =
                error.code() == Errc::unsupported || (error.code() == Errc::no_device && !required);
            if (!excused) benchmark_verdict.failed = true;
            state.SkipWithError(error.what());
          }
        })
        ->UseManualTime();
  }
  return true;
}

}  // namespace detail
}  // namespace crosskern

#define CROSSKERN_BENCHMARK_ON_EVERY_BACKEND(function)                 \
  [[maybe_unused]] static const bool crosskern_registered_##function = \
      crosskern::detail::register_benchmarks(#function, function)
