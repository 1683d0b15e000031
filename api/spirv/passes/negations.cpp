// Symptom: the negative of the least 8- or 16-bit integer is itself, but a compiler that widens it
// first makes it positive.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_small_negations(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSNegate && module.scalar_type(in.type)[0] < 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Instruction& type = module[in.type];
    const Id number = module.scalar_type(in.type).result;
    Id zero = b.op(spv::OpSelect, number,
                   {b.opaque_truth(), module.splat(number, 0), module.splat(number, 1)});
    if (type.op == spv::OpTypeVector)
      zero = b.op(spv::OpCompositeConstruct, in.type, Words(type[1], zero));
    b.define(in.result, spv::OpISub, in.type, {zero, in[0]});
  });
}

}  // namespace crosskern::spirv
