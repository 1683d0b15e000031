// Plain timing for the examples and the peer benchmark. `crosskern bench` has the statistics.
#pragma once

#include <algorithm>
#include <chrono>
#include <crosskern/device.hpp>
#include <functional>
#include <vector>

namespace crosskern::bench {

template <class Work>
double wall_seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return Seconds(std::chrono::steady_clock::now() - start).count();
}

/// Records `runs` runs once. Each call replays them, and gives the device's seconds for one.
inline std::function<double()> device_timer(const Device& device,
                                            const std::function<void(Commands&)>& record,
                                            int runs) {
  Commands commands = device.commands();
  commands.timestamp();
  for (int run = 0; run < runs; ++run) record(commands);
  commands.timestamp();
  return [=] { return device.submit(commands).timestamps().back().count() / runs; };
}

/// A GPU that has idled needs this long to raise its clock.
inline void warm_up(const Device& device, const std::function<double()>& sample) {
  for (double spent = 0; !device.info().software && spent < 0.3;) spent += wall_seconds(sample);
}

inline double median_of(int count, const std::function<double()>& sample) {
  std::vector<double> samples(count);
  std::ranges::generate(samples, sample);
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

}  // namespace crosskern::bench
