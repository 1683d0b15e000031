#include "check/instrument.hpp"

#include <algorithm>

#include "check/passes.hpp"
#include "shader/passes/passes.hpp"

namespace crosskern::detail {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

constexpr std::uint64_t shadow_bytes = std::uint64_t{64} << 20U;

// Pointers and images cannot pass through a variable or a phi, and a combined image must be used in
// the block that makes it. Since the passes split blocks and add exits, each use gets its own,
// directly before it. Like any rewrite, this also isolates the loop headers.
void sink_pointers_and_images(Module& module) {
  std::map<Id, Instruction> sunk;
  const auto with_own_operands = [&](const auto& self, Builder& b, Instruction in) -> Instruction {
    for (const std::uint16_t at : in.ids) {
      if (!sunk.contains(in[at])) continue;
      const Instruction original = self(self, b, sunk.at(in[at]));
      in.operands[at] = b.op(original.op, original.type, original.operands);
      if (module.decoration(original.result, spv::DecorationNonUniform))
        module.decorate(in[at], spv::DecorationNonUniform);
    }
    return in;
  };
  std::set<Id> in_phis;  // Variable pointers stay where they are.
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpPhi) in_phis.insert(in.operands.begin(), in.operands.end());
  });
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    const bool sinks =
        spirv::is_access_chain(in.op) || in.op == spv::OpSampledImage || in.op == spv::OpImage ||
        (in.op == spv::OpLoad && module.storage(in[0]) == spv::StorageClassUniformConstant);
    if (sinks && !in_phis.contains(in.result)) return sunk.emplace(in.result, in).second;
    b.keep(with_own_operands(with_own_operands, b, in));
    return true;
  });
}

// Only parsing tells which operands of new instructions are ids.
void reparse(Module& module) { module = Module::parse(module.write(), module.name); }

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
                runtime.number(backend::is_iteration_limited(traits.info) ? 0 : 1)});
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

}  // namespace

std::optional<Instrumentation> instrument(Module& original, const Checks& checks,
                                          const Interface& interface, const backend::Traits& traits,
                                          bool robust) {
  const bool prints = checks.print && original.import_of(spirv::printf_set) != 0;
  if (!checks.bounds && !checks.loops && !checks.races && !checks.non_finite && !prints)
    return std::nullopt;
  Module module = original;
  const auto [x, y, z] = interface.group_size;
  if (checks.races) zero_shared_memory(module, x * y * z);  // So that the shadow sees those writes.
  reparse(module);
  sink_pointers_and_images(module);
  reparse(module);

  Instrumentation result{{.group_size = interface.group_size}};
  Runtime runtime(module, result.layout);
  const LoopAnalysis analysis = analyze_loops(module);
  const auto first_loop = checks.loops ? limit_loops(runtime, analysis.loops) : std::nullopt;
  const Values values(module);
  if (prints) log_prints(runtime);
  if (checks.non_finite) check_finite(runtime, values);
  if (checks.races) check_races(runtime, values);
  if (checks.bounds) check_bounds(runtime, values, analysis, robust);
  if (result.layout.sites.empty()) return std::nullopt;

  const auto condition =
      first_loop ? start_condition(module, analysis, interface, traits.info.limits) : std::nullopt;
  const Id inner = wrap_entry(module);
  spirv::prepend_to_entry(module, [&](Builder& b) {
    const Id group = b.built_in(spv::BuiltInWorkgroupId, 3);
    const Id invocation = b.built_in(spv::BuiltInLocalInvocationIndex, 1);
    runtime.call(b, "start", {group, invocation});
    if (result.layout.print_size != 0) {
      runtime.call(
          b, "start_printing",
          {runtime.number(result.layout.print_start()), runtime.number(result.layout.print_size)});
    }
    if (result.layout.cells != 0) start_shadow(runtime, b, invocation, traits);
    if (first_loop)
      runtime.call(b, "start_loops",
                   {runtime.number(checks.loop_budget), runtime.number(*first_loop)});
    const auto run = [&] { return b.op(spv::OpFunctionCall, module.type_of(inner), {inner}); };
    if (condition) {
      b.when(runtime.call(b, *condition, {}), run);
    } else {
      run();
    }
    if (first_loop) runtime.call(b, "detect_cut", {});
    runtime.publish_notes(b);
  });
  result.log_variable = runtime.link();
  reparse(module);
  original = std::move(module);
  return result;
}

}  // namespace crosskern::detail
