// Runs google-benchmark benchmarks once on every backend.
//
//   void saxpy(benchmark::State& state, const crosskern::Device& device) {
//     ... make the data, and check one run's result ...
//     crosskern::time_on_device(state, device, [&](crosskern::Commands& commands) { ... });
//   }
//   CROSSKERN_BENCHMARK_ON_EVERY_BACKEND(saxpy);
#pragma once

#include <benchmark/benchmark.h>

#include <crosskern/crosskern.hpp>
#include <functional>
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

inline bool register_benchmarks(const std::string& title,
                                void (*run)(benchmark::State&, const Device&)) {
  for (const Backend backend : all_backends) {
    benchmark::RegisterBenchmark(
        (title + "/" + std::string(name(backend))).c_str(),
        [=](benchmark::State& state) {
          try {
            const Device device = open_device({.backend = backend});
            state.SetLabel(device.info().name + (device.info().software ? " (software)" : ""));
            run(state, device);
          } catch (const Error& error) {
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
