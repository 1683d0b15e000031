#include "support/subjects.hpp"

#include <algorithm>
#include <set>

namespace crosskern::support {
namespace {

constexpr double turn_seconds = 0.01;
constexpr int turn_samples = 10;
constexpr std::size_t enough_samples = 50;
constexpr std::size_t max_samples = 2000;
constexpr std::size_t max_step_samples = 30;
constexpr double tight = 0.01;  ///< An interval's width over its median.
constexpr std::uint64_t eviction_bytes = std::uint64_t{256} << 20U;

void add_sample(const Times& times, Series& gpu, Series& wall) {
  constexpr double tick = 1e-9;  // Ratios need times above zero.
  wall.samples.push_back(std::max(times.wall, tick));
  if (times.gpu) gpu.samples.push_back(std::max(*times.gpu, tick));
}

void take_turn(Subject& subject) {
  // The first short run after another API's turn pays for the switch.
  const auto& taken = subject.timing.wall.samples;
  if (taken.empty() || taken.back() < turn_seconds) subject.run(false);
  double spent = 0;
  for (int i = 0; i < turn_samples && spent < turn_seconds; ++i) spent += subject.run(true);
  const auto& steps = subject.timing.steps;
  if (!steps.empty() && steps[0].wall.samples.size() < max_step_samples) subject.run_steps();
}

bool settled(Subject& subject) {
  Timing& timing = subject.timing;
  Series& series = timing.gpu.samples.empty() ? timing.wall : timing.gpu;
  if (series.samples.size() < enough_samples) return false;
  summarize(series);
  return series.samples.size() >= max_samples || series.high - series.low <= tight * series.median;
}

}  // namespace

Subject::Subject(std::size_t target, Device device, const Record& whole, const Record& restore,
                 const SampleOptions& options)
    : timing{.cold_cache = options.cold_cache},
      target_(target),
      device_(std::move(device)),
      before_(device_.commands()),
      whole_(device_, whole) {
  if (restore) restore(before_);
  if (options.cold_cache) {
    const std::size_t half = std::min(eviction_bytes, device_.info().limits.buffer_size) / 2;
    before_.copy(device_.buffer<std::byte>(half), device_.buffer<std::byte>(half));
  }
}

void Subject::add_step(std::string label, const Record& step) {
  steps_.emplace_back(device_, step);
  timing.steps.push_back({.label = std::move(label)});
}

double Subject::run(bool keep) {
  device_.submit(before_).wait();
  const Times times = whole_.measure();
  if (keep) add_sample(times, timing.gpu, timing.wall);
  return times.wall;
}

void Subject::run_steps() {
  device_.submit(before_).wait();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    add_sample(steps_[i].measure(), timing.steps[i].gpu, timing.steps[i].wall);
  }
}

void sample(std::span<Subject> subjects, const SampleOptions& options, const Attempt& attempt) {
  std::set<const Subject*> failed;
  const auto all = [&](auto condition) {
    return std::ranges::all_of(subjects,
                               [&](Subject& s) { return failed.contains(&s) || condition(s); });
  };
  for (Subject& subject : subjects) {
    const auto run = [&] { subject.run(false); };
    const double on_software = std::min(options.seconds / 20, warm_up_seconds);
    attempt(
        subject, [&] { warm_up(subject.device(), run, on_software); }, warm_up_seconds);
  }
  const Stopwatch watch;
  for (std::size_t round = 0;; ++round) {
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      Subject& subject = subjects[(i + round) % subjects.size()];
      if (!attempt(
              subject, [&] { take_turn(subject); }, 0))
        failed.insert(&subject);
    }
    if (round + 1 < min_samples) continue;
    const bool full = all([](Subject& s) { return s.timing.wall.samples.size() >= max_samples; });
    if (full || watch.seconds() >= options.seconds ||
        (watch.seconds() >= options.seconds / 4 && all(settled)))
      break;
  }
  for (Subject& subject : subjects) {
    Timing& timing = subject.timing;
    summarize(timing.gpu);
    summarize(timing.wall);
    for (StepTiming& step : timing.steps) {
      summarize(step.gpu);
      summarize(step.wall);
    }
  }
}

}  // namespace crosskern::support
