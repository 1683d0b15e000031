#include "bench/sampler.hpp"

#include <algorithm>
#include <chrono>

#include "bench/statistics.hpp"

namespace crosskern::bench {
namespace {

using Clock = std::chrono::steady_clock;
using conformance::Series;
using conformance::Status;

constexpr double warm_up_seconds = 0.3;  ///< An idle GPU takes half of this to raise its clocks.
constexpr double turn_seconds = 0.01;
constexpr int turn_samples = 10;
constexpr std::size_t enough_samples = 50;
constexpr std::size_t max_samples = 2000;
constexpr std::size_t max_step_samples = 30;
constexpr double tight = 0.01;  ///< An interval's width over its median.
constexpr std::uint64_t eviction_bytes = std::uint64_t{256} << 20U;

double since(Clock::time_point start) { return Seconds(Clock::now() - start).count(); }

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
  conformance::Timing& timing = subject.timing;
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
      whole_(timed(whole)) {
  if (restore) restore(before_);
  if (options.cold_cache) {
    const std::size_t half = std::min(eviction_bytes, device_.info().limits.buffer_size) / 2;
    before_.copy(device_.buffer<std::byte>(half), device_.buffer<std::byte>(half));
  }
}

void Subject::add_step(std::string label, const Record& step) {
  steps_.push_back(timed(step));
  timing.steps.push_back({.label = std::move(label)});
}

Commands Subject::timed(const Record& work) const {
  Commands commands = device_.commands();
  if (device_.has(Feature::timestamps)) commands.timestamp();
  work(commands);
  if (device_.has(Feature::timestamps)) commands.timestamp();
  return commands;
}

double Subject::measure(const Commands& commands, Series* gpu, Series* wall) const {
  const auto start = Clock::now();
  const Submission submission = device_.submit(commands);
  submission.wait();
  const double seconds = since(start);
  constexpr double tick = 1e-9;  // Ratios need times above zero.
  if (wall != nullptr) wall->samples.push_back(std::max(seconds, tick));
  if (gpu != nullptr && device_.has(Feature::timestamps)) {
    gpu->samples.push_back(std::max(submission.timestamps().back().count(), tick));
  }
  return seconds;
}

double Subject::run(bool keep) {
  device_.submit(before_).wait();
  return measure(whole_, keep ? &timing.gpu : nullptr, keep ? &timing.wall : nullptr);
}

void Subject::run_steps() {
  device_.submit(before_).wait();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    measure(steps_[i], &timing.steps[i].gpu, &timing.steps[i].wall);
  }
}

void sample(conformance::Attempt& attempt, std::vector<Subject>& subjects,
            const SampleOptions& options) {
  const auto alive = [&](const Subject& s) {
    return attempt.cell(s.target()).status == Status::pass;
  };
  const auto all = [&](auto condition) {
    return std::ranges::all_of(subjects, [&](Subject& s) { return !alive(s) || condition(s); });
  };
  for (Subject& subject : subjects) {
    attempt.on(
        subject.target(),
        [&](const Device& device) {
          const double warm_up = device.info().software
                                     ? std::min(options.seconds / 20, warm_up_seconds)
                                     : warm_up_seconds;
          for (const auto start = Clock::now(); since(start) < warm_up;) subject.run(false);
        },
        warm_up_seconds);
  }
  const auto start = Clock::now();
  for (std::size_t round = 0;; ++round) {
    for (std::size_t i = 0; i < subjects.size(); ++i) {
      Subject& subject = subjects[(i + round) % subjects.size()];
      attempt.on(subject.target(), [&](const Device&) { take_turn(subject); });
    }
    if (round + 1 < min_samples) continue;
    const bool full = all([](Subject& s) { return s.timing.wall.samples.size() >= max_samples; });
    if (full || since(start) >= options.seconds ||
        (since(start) >= options.seconds / 4 && all(settled)))
      break;
  }
  for (Subject& subject : subjects) {
    if (!alive(subject)) continue;
    conformance::Timing& timing = attempt.cell(subject.target()).timing.emplace(subject.timing);
    summarize(timing.gpu);
    summarize(timing.wall);
    for (conformance::StepTiming& step : timing.steps) {
      summarize(step.gpu);
      summarize(step.wall);
    }
  }
}

}  // namespace crosskern::bench
