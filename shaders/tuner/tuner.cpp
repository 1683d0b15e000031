#include "tuner/tuner.hpp"

#include <algorithm>
#include <cstdio>
#include <map>

#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/cost.hpp"
#include "cooperative/packing.hpp"

namespace crosskern::kernels::detail {
namespace {

// The estimate is rough, so the list is kept varied: a few of each algorithm that stands a chance,
// and few that differ only in their splits.
std::vector<Plan> shortlist(const DeviceInfo& device, const Problem& problem,
                            const std::vector<Plan>& plans) {
  constexpr double worst_ratio = 3;
  constexpr int most_of_a_tile = 2;
  const double best = estimated_cost(device, problem, plans.front());
  std::map<Algorithm, int> of_algorithm;
  std::map<std::string, int> of_tile;
  std::vector<Plan> chosen;
  for (const Plan& plan : plans) {
    if (estimated_cost(device, problem, plan) > worst_ratio * best) break;
    const int most = device.software ? 2 : plan.algorithm == plans.front().algorithm ? 10 : 3;
    if (++of_tile[to_string({plan.algorithm, plan.tile})] <= most_of_a_tile &&
        ++of_algorithm[plan.algorithm] <= most) {
      chosen.push_back(plan);
    }
  }
  return chosen;
}

Plan fastest(const Device& device, const Problem& problem, const std::vector<Plan>& plans) {
  const Trial trial(device, problem);
  const Context context(device);  // The losers' kernels and scratch memory end with it.
  std::vector<Plan> built;
  std::vector<Recorder> candidates;
  for (const Plan& plan : plans) {
    if (const auto candidate = trial.build(context, plan)) {
      built.push_back(plan);
      candidates.push_back(*candidate);
    }
  }
  if (const auto winner = trial.fastest(candidates)) return built[*winner];
  fail(Errc::driver, "tuning: none of {} plans gave the right result for {}", plans.size(),
       tuning_key(device.info(), problem));
}

// The bounds of f32 on matrix units hold only where those keep f16's subnormals.
Problem usable_precision(const Context& context, Problem problem) {
  if (problem.options.precision == Precision::exact || !matrix_shape(context.device().info()) ||
      lane_order(context).keeps_subnormals) {
    return problem;
  }
  if (problem.options.algorithm == Algorithm::cooperative) {
    fail(Errc::unsupported,
         "the {} precision needs matrices that keep f16's subnormals, which {} flushes",
         name(problem.options.precision), context.device().info().name);
  }
  problem.options.precision = Precision::exact;
  return problem;
}

void report_lost_plan(const TuningFile& file, const std::string& key, const std::string& plan) {
  const std::string note = fmt::format(
      "crosskern: {}: the plan '{}' for '{}' is not one of this version's, so an untuned one is "
      "used. Tune again to replace it.",
      file.path().string(), plan, key.substr(key.find('\t') + 1));
  std::fprintf(stderr, "%s\n", note.c_str());
}

}  // namespace

std::string tuning_key(const DeviceInfo& device, const Problem& problem) {
  std::string who = fmt::format("{}, {}, {}", name(device.backend), device.name, device.driver);
  std::ranges::replace_if(
      who, [](char c) { return c == '\t' || c == '\n'; }, ' ');
  const auto& [input, out_channels, window, groups] = problem.shape;
  const auto pair = [](const auto& yx) { return fmt::format("{}x{}", yx[0], yx[1]); };
  const Precision precision = problem.options.precision;
  const std::string_view type = problem.half                    ? "f16"
                                : precision == Precision::exact ? "f32"
                                                                : name(precision);
  return fmt::format(
      "{}\t{} {} input={}x{}x{}x{} out={} window={} stride={} padding={} dilation={} groups={}",
      who, type, name(problem.options.algorithm), input.batch, input.height, input.width,
      input.channels, out_channels, pair(window.size), pair(window.stride), pair(window.padding),
      pair(window.dilation), groups);
}

Plan choose_plan(const Context& context, const Problem& problem) {
  ContextState& state = ContextState::of(context);
  const DeviceInfo& device = context.device().info();
  const std::vector<Plan> plans = plans_for(device, usable_precision(context, problem));
  const std::string key = tuning_key(device, problem);
  // A stored name counts only if it is one of today's plans, so a damaged file can do no harm.
  if (const auto stored = state.tuning().find(key)) {
    const auto found =
        std::ranges::find(plans, *stored, [](const Plan& p) { return to_string(p); });
    if (found != plans.end()) return *found;
    if (!state.tunes()) report_lost_plan(state.tuning(), key, *stored);
  }
  if (!state.tunes()) return plans.front();
  const Plan best = fastest(context.device(), problem, shortlist(device, problem, plans));
  state.tuning().store(key, to_string(best));
  return best;
}

}  // namespace crosskern::kernels::detail
