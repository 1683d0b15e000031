#include "instrument/instrument.hpp"

#include <algorithm>

#include "backend/quirks.hpp"
#include "instrument/passes.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/pipeline.hpp"

namespace crosskern::detail {
namespace {

using backend::Quirk;
using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

constexpr std::uint64_t shadow_bytes = std::uint64_t{64} << 20U;
// Well under the cap of the drivers that have one, since they add loops of their own.
constexpr double safe_iterations = 1U << 14U;

// Makes a new entry point that calls the old one, and returns the old one's id.
Id wrap_entry(Module& module) {
  spirv::Function wrapper{module.entry().head};
  const Id inner = wrapper.head.result;
  const Id outer = wrapper.head.result = module.fresh(wrapper.head.type);
  wrapper.blocks = {{module.fresh(), {{spv::OpReturn}}}};
  module.functions.push_back(std::move(wrapper));
  module.names[{inner, spirv::whole}] = "shader_main";
  module.entry_points[0].function = outer;
  for (Instruction& mode : module.modes) mode.operands[0] = outer;
  return inner;
}

void start_shadow(Runtime& runtime, Builder& b, Id invocation, const backend::Traits& traits) {
  LogLayout& layout = runtime.layout;
  const std::uint64_t room = std::min(shadow_bytes, traits.info.limits.storage_range / 2) / 4;
  layout.shadow_slots = static_cast<std::uint32_t>(
      std::max<std::uint64_t>(room / layout.cells / LogLayout::cell_size, 1));
  const Id groups = b.built_in(spv::BuiltInNumWorkgroups, 3);
  const Id actor = layout.actors_are_subgroups ? b.built_in(spv::BuiltInSubgroupId, 1) : invocation;
  if (layout.actors_are_subgroups)
    runtime.module.capabilities.insert(spv::CapabilityGroupNonUniform);
  runtime.call(b, "start_shadow",
               {runtime.number(layout.shadow_start()), runtime.number(layout.cells),
                runtime.number(layout.shadow_slots), groups, actor,
                runtime.number(has_quirk(traits.info, Quirk::loop_cap) ? 0 : 1)});
}

// The runtime function that lets a work group skip a dispatch in which a loop has run away.
std::optional<std::string> start_condition(const Module& module, const LoopAnalysis& analysis,
                                           const Interface& interface, const Limits& limits) {
  if (std::ranges::all_of(analysis.loops, &Loop::is_short)) return std::nullopt;
  bool has_barrier = false;
  module.for_each_instruction(
      [&](const Instruction& in) { has_barrier = has_barrier || in.op == spv::OpControlBarrier; });
  if (!has_barrier && !module.capabilities.contains(spv::CapabilityGroupNonUniform))
    return "may_start";
  const bool has_room =
      interface.shared_memory + 16 <= limits.shared_memory &&
      !module.capabilities.contains(spv::CapabilityWorkgroupMemoryExplicitLayoutKHR);
  return has_room ? std::optional("group_may_start") : std::nullopt;
}

// Whether a driver that caps loops could cut one that follows the shader and has a turn for each
// site. The race check has loops of its own, which the analysis has not counted.
bool may_run_out_of_iterations(const LogLayout& layout, const LoopAnalysis& analysis,
                               const backend::Traits& traits) {
  const double most = analysis.most_iterations + static_cast<double>(layout.sites.size());
  return has_quirk(traits.info, Quirk::loop_cap) && (most > safe_iterations || layout.cells != 0);
}

// Makes an entry point that starts the runtime, runs the shader and publishes the findings.
void start_and_finish(Runtime& runtime, const std::optional<std::string>& condition,
                      std::optional<std::uint32_t> first_loop, std::uint32_t loop_budget,
                      const LoopAnalysis& analysis, const backend::Traits& traits) {
  const LogLayout& layout = runtime.layout;
  const Id inner = wrap_entry(runtime.module);
  spirv::prepend_to_entry(runtime.module, [&](Builder& b) {
    const Id group = b.built_in(spv::BuiltInWorkgroupId, 3);
    const Id invocation = b.built_in(spv::BuiltInLocalInvocationIndex, 1);
    runtime.call(b, "start", {group, invocation});
    if (layout.print_size != 0) {
      runtime.call(b, "start_printing",
                   {runtime.number(layout.print_start()), runtime.number(layout.print_size)});
    }
    if (layout.cells != 0) start_shadow(runtime, b, invocation, traits);
    if (first_loop)
      runtime.call(b, "start_loops", {runtime.number(loop_budget), runtime.number(*first_loop)});
    if (first_loop && has_quirk(traits.info, Quirk::loop_cap))
      runtime.call(b, "stop_spare_lanes", {});
    const auto run = [&] {
      return b.op(spv::OpFunctionCall, runtime.module.type_of(inner), {inner});
    };
    if (condition) {
      b.when(runtime.call(b, *condition, {}), run);
    } else {
      run();
    }
    runtime.publish_notes(b, may_run_out_of_iterations(layout, analysis, traits));
    // Last, so that the work also fails if the driver has cut the loop that publishes.
    if (first_loop) runtime.call(b, "detect_cut", {});
  });
}

// The checks share one analysis of the shader as it was written, so they are one pass.
std::optional<Instrumentation> add_checks(Module& module, const Checks& checks,
                                          const Interface& interface, const backend::Traits& traits,
                                          bool robust) {
  Instrumentation result{{.group_size = interface.group_size}};
  Runtime runtime(module, result.layout);
  const LoopAnalysis analysis = analyze_loops(module);
  const bool may_be_cut =
      has_quirk(traits.info, Quirk::loop_cap) && analysis.most_iterations > safe_iterations;
  const auto first_loop =
      checks.loops || may_be_cut ? limit_loops(runtime, analysis.loops) : std::nullopt;
  module.renew_ids();
  const spirv::Values values(module);
  if (checks.print && module.import_of(spirv::printf_set) != 0) log_prints(runtime);
  if (checks.non_finite) check_finite(runtime, values);
  if (checks.races) check_races(runtime, values);
  if (checks.bounds) check_bounds(runtime, values, analysis, robust);
  if (result.layout.sites.empty()) return std::nullopt;

  const auto condition = checks.loops && first_loop
                             ? start_condition(module, analysis, interface, traits.info.limits)
                             : std::nullopt;
  start_and_finish(runtime, condition, first_loop, checks.loops ? checks.loop_budget : ~0U,
                   analysis, traits);
  result.log_variable = runtime.link();
  return result;
}

}  // namespace

std::optional<Instrumentation> instrument(Module& original, const Checks& checks,
                                          const Interface& interface, const backend::Traits& traits,
                                          bool robust) {
  const bool guards =
      robust && !checks.bounds && has_quirk(traits.info, Quirk::unguarded_local_arrays);
  const bool reports = checks.bounds || checks.loops || checks.races || checks.non_finite ||
                       (checks.print && original.import_of(spirv::printf_set) != 0) ||
                       has_quirk(traits.info, Quirk::loop_cap);
  const bool matrices = robust && has_quirk(traits.info, Quirk::unguarded_matrices) &&
                        original.capabilities.contains(spirv::newer::cooperative_matrix);
  if (!guards && !reports && !matrices) return std::nullopt;

  Module module = original;
  const auto& size = interface.group_size;
  std::optional<Instrumentation> result;
  run_passes(
      module,
      {// So that the shadow sees those writes.
       {"zero_shared_memory",
        [&](Module& m) { zero_shared_memory(m, size[0] * size[1] * size[2]); }, checks.races},
       {"sink_pointers_and_images", spirv::sink_pointers_and_images},
       {"guard_local_arrays", guard_local_arrays, guards},
       {"instrument", [&](Module& m) { result = add_checks(m, checks, interface, traits, robust); },
        reports},
       // Last, so that the checks still see an index that is out of range.
       {"guard_matrices", guard_matrices, matrices}});
  if (result || guards || matrices) original = std::move(module);
  return result;
}

}  // namespace crosskern::detail
