// Times candidates against each other, for both tuners.
#pragma once

#include <map>

#include "support/timer.hpp"

namespace crosskern::support {

/// The least seconds that one run of each has taken, by its key.
///
/// A GPU slows its clock while the compiler works, and needs a while to raise it again. So the
/// candidates take turns for longer than that. Short work runs in a row, as in a network.
/// With `reset`, each run stands alone, after a call of that.
inline std::map<std::size_t, double> race(
    const Device& device, const std::map<std::size_t, std::function<void(Commands&)>>& candidates,
    const std::function<void()>& reset = {}) {
  constexpr double least_seconds = 0.4;
  constexpr int rounds_for_all = 3;
  constexpr int rounds_for_the_close = 10;
  constexpr double close = 1.25;
  const auto time = [&](std::size_t key, int runs) {
    const Timer timer(device, candidates.at(key), reset ? 1 : runs);
    if (reset) {
      reset();
      device.wait();
    }
    return timer();
  };
  std::map<std::size_t, double> best;
  for (const auto& [key, record] : candidates) best[key] = time(key, 1);
  const Stopwatch watch;
  for (int round = 0;
       !best.empty() && (round < rounds_for_the_close || watch.seconds() < least_seconds);
       ++round) {
    const double leader =
        std::ranges::min_element(best, {}, [](const auto& entry) { return entry.second; })->second;
    const bool is_for_all = round < rounds_for_all || watch.seconds() < least_seconds;
    for (auto& [key, seconds] : best) {
      if (!is_for_all && seconds > close * leader) continue;
      const int runs = static_cast<int>(1e-3 / std::max(seconds, 20e-6)) + 1;
      seconds = std::min(seconds, time(key, runs));
    }
  }
  return best;
}

}  // namespace crosskern::support
