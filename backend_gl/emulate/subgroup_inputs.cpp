// GL_ARB_shader_ballot tells an invocation its lane, but not its subgroup. In a work group that is
// one row, consecutive invocations fill each subgroup, which probe.cpp has tested. Other shapes
// become such a row, since a driver may start a new subgroup with each of their rows.
#include <algorithm>

#include "emulate/math.hpp"
#include "emulate/passes.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

// Each read of that input, or of a component of it, gets what `compute` gives instead.
void replace_input(Module& module, spv::BuiltIn which, const std::function<Id(Math&)>& compute) {
  std::set<Id> variables;
  std::map<Id, Id> pointers;  // With the index of their component, or 0.
  for (const Instruction& global : module.globals()) {
    if (module.decoration(global.result, spv::DecorationBuiltIn) != which) continue;
    variables.insert(global.result);
    pointers[global.result] = 0;
  }
  if (variables.empty()) return;
  spirv::Builder::rewrite(module, [&](spirv::Builder& b, const Instruction& in) {
    Math m(module, b);
    const auto read = [&](Id pointer) {
      Id value = compute(m);
      if (const Id index = pointers.at(pointer))
        value = b.op(spv::OpVectorExtractDynamic, module.uint_type(), {value, index});
      return b.cast(module.pointee(pointer), value);
    };
    if ((spirv::is_access_chain(in.op) || in.op == spv::OpCopyObject) && pointers.contains(in[0])) {
      pointers[in.result] = in.operands.size() > 1 ? in[1] : pointers.at(in[0]);
    } else if (in.op == spv::OpLoad && pointers.contains(in[0])) {
      m.replace(in, read(in[0]));
    } else if (in.op == spv::OpCopyMemory && pointers.contains(in[1])) {
      b.store(in[0], read(in[1]));
    } else {
      return false;
    }
    return true;
  });
  module.remove_globals(variables);
}

Id index_in_group(Math& m) { return m.b.built_in(spv::BuiltInLocalInvocationIndex, 1); }

void flatten_group(Module& module, Words size) {
  const auto local_id = [&](Math& m) {
    const Id index = index_in_group(m);
    const Id row = m.with(spv::OpUDiv, index, size[0]);
    return m.compose({m.with(spv::OpUMod, index, size[0]), m.with(spv::OpUMod, row, size[1]),
                      m.with(spv::OpUDiv, row, size[1])});
  };
  replace_input(module, spv::BuiltInLocalInvocationId, local_id);
  replace_input(module, spv::BuiltInGlobalInvocationId, [&](Math& m) {
    const Id sides = m.compose({module.uint_constant(size[0]), module.uint_constant(size[1]),
                                module.uint_constant(size[2])});
    const Id corner = m.op(spv::OpIMul, m.b.built_in(spv::BuiltInWorkgroupId, 3), sides);
    return m.op(spv::OpIAdd, corner, local_id(m));
  });
}

}  // namespace

void compute_subgroup_inputs(Module& module, std::uint32_t subgroup_size) {
  Words& mode = std::ranges::find(module.modes, spv::ExecutionModeLocalSize, [](auto& each) {
                  return each[1];
                })->operands;
  const std::uint32_t invocations = mode[2] * mode[3] * mode[4];
  if (mode[2] != invocations) {
    flatten_group(module, {mode[2], mode[3], mode[4]});
    mode = {mode[0], mode[1], invocations, 1, 1};
  }
  replace_input(module, spv::BuiltInSubgroupId,
                [&](Math& m) { return m.with(spv::OpUDiv, index_in_group(m), subgroup_size); });
  replace_input(module, spv::BuiltInNumSubgroups, [&](Math&) {
    return module.uint_constant((invocations + subgroup_size - 1) / subgroup_size);
  });
}

}  // namespace crosskern::gl
