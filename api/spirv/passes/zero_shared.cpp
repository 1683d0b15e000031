// Symptom: SPIRV-Cross drops the initializer, and OpenGL sees an earlier group's data.
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void zero_shared_memory(Module& module, std::uint32_t invocations) {
  std::vector<Id> variables;
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpVariable && global[0] == spv::StorageClassWorkgroup &&
        global.operands.size() > 1) {
      variables.push_back(global.result);
      module.edit(global.result).operands.resize(1);
    }
  }
  if (variables.empty()) return;

  prepend_to_entry(module, [&](Builder& b) {
    const Id index = b.built_in(spv::BuiltInLocalInvocationIndex, 1);
    const Id zero = module.uint_constant(0);
    const auto part = [&](Id pointer, Id type, Id at) {
      return b.op(spv::OpAccessChain, module.pointer_type(spv::StorageClassWorkgroup, type),
                  {pointer, at});
    };
    // The invocations share out the outermost array. `owned` says that this has happened.
    const auto clear = [&](const auto& self, Id pointer, bool owned) -> void {
      const Instruction& type = module[module.pointee(pointer)];
      if (type.op == spv::OpTypeArray) {
        b.count(owned ? zero : index, module.uint_constant(array_length(module, type.result)),
                module.uint_constant(owned ? 1 : invocations),
                [&](Id i) { self(self, part(pointer, type[0], i), true); });
      } else if (type.op == spv::OpTypeStruct) {
        for (std::uint32_t i = 0; i < type.operands.size(); ++i) {
          self(self, part(pointer, type[i], module.uint_constant(i)), owned);
        }
      } else if (owned) {
        b.store(pointer, module.intern(spv::OpConstantNull, type.result, {}));
      } else {
        b.when(b.op(spv::OpIEqual, module.bool_type(), {index, zero}), [&] {
          self(self, pointer, true);
          return 0;
        });
      }
    };
    for (const Id variable : variables) clear(clear, variable, false);
    b.barrier();
  });
}

}  // namespace crosskern::spirv
