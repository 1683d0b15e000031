// Symptom: an unsigned division takes a field that was extended with its sign for a small number.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_divided_fields(Module& module) {
  bool has_fields = false;
  module.for_each_instruction(
      [&](const Instruction& in) { has_fields = has_fields || in.op == spv::OpBitFieldSExtract; });
  const auto wanted = [&](const Instruction& in) {
    return has_fields && (in.op == spv::OpUDiv || in.op == spv::OpUMod) &&
           module.scalar_type(in.type).op == spv::OpTypeInt &&
           module.scalar_type(in.type)[0] == 32 &&
           module.find(in[1]) == nullptr;  // A division by a constant becomes other operations.
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    b.define(in.result, in.op, in.type, {b.opaque(in[0]), b.opaque(in[1])});
  });
}

}  // namespace crosskern::spirv
