#include "spirv/passes/subgroups.hpp"

#include <algorithm>

#include "spirv/math.hpp"

namespace crosskern::spirv {
namespace {

std::set<Id> find_inputs(const Module& module, spv::BuiltIn which) {
  std::set<Id> variables;
  for (const Instruction& global : module.globals()) {
    if (module.decoration(global.result, spv::DecorationBuiltIn) == which)
      variables.insert(global.result);
  }
  return variables;
}

// Each read of that input, or of a component of it, gets what `compute` gives instead.
void replace_input(Module& module, spv::BuiltIn which, const std::function<Id(Builder&)>& compute) {
  const std::set<Id> variables = find_inputs(module, which);
  if (variables.empty()) return;
  std::map<Id, Id> pointers;  // With the index of their component, or 0.
  for (const Id variable : variables) {
    pointers[variable] = 0;
    module.undecorate(variable, spv::DecorationBuiltIn);  // So that `compute` can declare it anew.
  }
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    const auto read = [&](Id pointer) {
      Id value = compute(b);
      if (const Id index = pointers.at(pointer))
        value = b.op(spv::OpVectorExtractDynamic, module.uint_type(), {value, index});
      return b.cast(module.pointee(pointer), value);
    };
    if ((is_access_chain(in.op) || in.op == spv::OpCopyObject) && pointers.contains(in[0])) {
      pointers[in.result] = in.operands.size() > 1 ? in[1] : pointers.at(in[0]);
    } else if (in.op == spv::OpLoad && pointers.contains(in[0])) {
      b.define(in.result, spv::OpCopyObject, in.type, {read(in[0])});
    } else if (in.op == spv::OpCopyMemory && pointers.contains(in[1])) {
      b.store(in[0], read(in[1]));
    } else {
      return false;
    }
    return true;
  });
  module.remove_globals(variables);
}

}  // namespace

std::uint32_t flatten_group(Module& module) {
  Words& mode = std::ranges::find(module.modes, spv::ExecutionModeLocalSize, [](auto& each) {
                  return each[1];
                })->operands;
  const std::uint32_t invocations = mode[2] * mode[3] * mode[4];
  if (mode[2] == invocations) return invocations;
  const Words sides{module.uint_constant(mode[2]), module.uint_constant(mode[3]),
                    module.uint_constant(mode[4])};
  mode = {mode[0], mode[1], invocations, 1, 1};

  const Id uint = module.uint_type();
  const Id uvec3 = module.intern(spv::OpTypeVector, 0, {uint, 3});
  const auto local_id = [&](Builder& b) {
    const Id index = b.built_in(spv::BuiltInLocalInvocationIndex, 1);
    const Id row = b.op(spv::OpUDiv, uint, {index, sides[0]});
    return b.op(
        spv::OpCompositeConstruct, uvec3,
        {b.op(spv::OpUMod, uint, {index, sides[0]}), b.op(spv::OpUMod, uint, {row, sides[1]}),
         b.op(spv::OpUDiv, uint, {row, sides[1]})});
  };
  replace_input(module, spv::BuiltInLocalInvocationId, local_id);
  replace_input(module, spv::BuiltInGlobalInvocationId, [&](Builder& b) {
    const Id size = b.op(spv::OpCompositeConstruct, uvec3, sides);
    const Id corner = b.op(spv::OpIMul, uvec3, {b.built_in(spv::BuiltInWorkgroupId, 3), size});
    return b.op(spv::OpIAdd, uvec3, {corner, local_id(b)});
  });
  return invocations;
}

void make_subgroup_inputs_unsigned(Module& module) {
  const auto replace = [&](spv::BuiltIn which, std::uint32_t size) {
    const auto holds_signed = [&](Id variable) {
      return is_signed(module, module.pointee(variable));
    };
    if (std::ranges::any_of(find_inputs(module, which), holds_signed))
      replace_input(module, which, [&](Builder& b) { return b.built_in(which, size); });
  };
  for (const auto which : {spv::BuiltInSubgroupSize, spv::BuiltInNumSubgroups,
                           spv::BuiltInSubgroupId, spv::BuiltInSubgroupLocalInvocationId}) {
    replace(which, 1);
  }
  for (const auto which :
       {spv::BuiltInSubgroupEqMask, spv::BuiltInSubgroupGeMask, spv::BuiltInSubgroupGtMask,
        spv::BuiltInSubgroupLeMask, spv::BuiltInSubgroupLtMask}) {
    replace(which, 4);
  }
}

bool replace_subgroup_barriers(Module& module) {
  bool found = false;
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpControlBarrier || in.op == spv::OpMemoryBarrier) &&
           module.integer(in[0]) == spv::ScopeSubgroup;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    found = true;
    if (module.memory_model[1] != spv::MemoryModelVulkan) return b.memory_barrier();
    // In this model, only the shader's own semantics say what becomes available and visible.
    const Words scope_and_semantics(in.operands.end() - 2, in.operands.end());
    if (module.integer(scope_and_semantics[1]) != spv::MemorySemanticsMaskNone)
      b.op(spv::OpMemoryBarrier, 0, scope_and_semantics);
  });
  return found;
}

bool compute_subgroup_inputs(Module& module, std::uint32_t subgroup_size) {
  if (find_inputs(module, spv::BuiltInSubgroupId).empty() &&
      find_inputs(module, spv::BuiltInNumSubgroups).empty()) {
    return false;
  }
  const std::uint32_t invocations = flatten_group(module);
  replace_input(module, spv::BuiltInSubgroupId, [&](Builder& b) {
    return b.op(
        spv::OpUDiv, module.uint_type(),
        {b.built_in(spv::BuiltInLocalInvocationIndex, 1), module.uint_constant(subgroup_size)});
  });
  replace_input(module, spv::BuiltInNumSubgroups, [&](Builder&) {
    return module.uint_constant((invocations + subgroup_size - 1) / subgroup_size);
  });
  return true;
}

}  // namespace crosskern::spirv
