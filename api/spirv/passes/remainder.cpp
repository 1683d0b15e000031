// Symptom: -7 % 3 gives -1, 2 or 0, depending on the driver.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void use_truncated_remainder(Module& module) {
  // glslang writes OpSMod for `%`. From other tools, it means what SPIR-V says.
  if (!module.is_from_glslang()) return;
  for (const Instruction& global : module.globals()) {
    if (global.op == spv::OpSpecConstantOp && global[0] == spv::OpSMod) {
      module.edit(global.result).operands[0] = spv::OpSRem;
    }
  }
  module.edit_each_instruction([](Instruction& in) {
    if (in.op == spv::OpSMod) in.op = spv::OpSRem;
  });
}

void expand_remainders(Module& module) {
  const auto is_remainder = [](const Instruction& in) {
    return in.op == spv::OpSRem || in.op == spv::OpSMod;
  };
  Builder::replace_each(module, is_remainder, [&](Builder& b, const Instruction& in) {
    const Id type = in.type;
    const Id multiple = b.op(spv::OpIMul, type, {b.op(spv::OpSDiv, type, {in[0], in[1]}), in[1]});
    if (in.op == spv::OpSRem) {
      b.define(in.result, spv::OpISub, type, {in[0], multiple});
      return;
    }
    // The sign follows the divisor: add it to a remainder of the other sign.
    const Id flags = module.shaped_like(type, module.bool_type());
    const Id zero = module.intern(spv::OpConstantNull, type, {});
    const Id rest = b.op(spv::OpISub, type, {in[0], multiple});
    const Id opposite =
        b.op(spv::OpSLessThan, flags, {b.op(spv::OpBitwiseXor, type, {rest, in[1]}), zero});
    const Id sum = b.op(spv::OpIAdd, type, {rest, in[1]});
    const Id adjusted = b.op(spv::OpSelect, type, {opposite, sum, rest});
    b.define(in.result, spv::OpSelect, type,
             {b.op(spv::OpIEqual, flags, {rest, zero}), zero, adjusted});
  });
}

}  // namespace crosskern::spirv
