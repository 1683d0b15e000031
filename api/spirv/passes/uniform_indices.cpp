// Symptom: a driver notes the uniforms that decide branches in a table with room for three blocks,
// and writes past it. It notes none whose block a variable picks.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void pick_uniform_blocks_by_variables(Module& module) {
  constexpr std::uint32_t room = 3;
  std::map<Id, Id> pointers;  // The type of each variable, before it becomes an array.
  std::uint32_t count = 0;
  for (const Instruction& global : module.globals()) {
    if (global.op != spv::OpVariable || global[0] != spv::StorageClassUniform) continue;
    const Id held = module.pointee(global.result);
    if (!module.decoration(module.without_arrays(held), spv::DecorationBlock)) continue;
    pointers[global.result] = global.type;
    count += module[held].op == spv::OpTypeArray ? array_length(module, held) : 1;
  }
  if (count <= room) return;

  const auto wanted = [&](const Instruction& in) {
    return std::ranges::any_of(in.ids, [&](std::uint16_t at) { return pointers.contains(in[at]); });
  };
  const auto is_one_block = [&](Id variable) {
    return !is_array(module[module.pointee(variable)].op);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Instruction changed = in;
    for (const std::uint16_t at : in.ids) {
      if (!pointers.contains(in[at])) continue;
      if (is_one_block(in[at])) {
        changed.operands[at] = b.op(spv::OpAccessChain, pointers.at(in[at]),
                                    {in[at], b.opaque(module.uint_constant(0))});
      } else if (is_access_chain(in.op) && in.operands.size() > 1) {
        changed.operands[1] = b.opaque(in[1]);
      }
    }
    b.keep(changed);
  });
  for (const auto& [variable, pointer] : pointers) {
    if (!is_one_block(variable)) continue;
    const Id one = module.uint_constant(1);
    retype(module, variable, module.add(spv::OpTypeArray, 0, {module[pointer][1], one}));
  }
}

}  // namespace crosskern::spirv
