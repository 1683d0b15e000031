// Symptom: a compiler takes int(float(i)) for i and double(float(d)) for d, which are then never
// rounded.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_rounded_conversions(Module& module) {
  const auto given = [&](const Instruction& in) {
    return number_in(module, module.type_of(in[0]));
  };
  const auto rounds = [&](const Instruction& in) {
    const bool from_integer = in.op == spv::OpConvertSToF || in.op == spv::OpConvertUToF;
    if (!from_integer && in.op != spv::OpFConvert) return false;
    const Id made = number_in(module, in.type);
    return is_hidable_float(module, made) &&
           module.width(given(in)) + (from_integer ? 1 : 0) > module.width(made);
  };
  const auto converts = [&](const Instruction& in) {
    const bool to_integer = in.op == spv::OpConvertFToS || in.op == spv::OpConvertFToU;
    return (to_integer || in.op == spv::OpFConvert) && is_hidable_float(module, given(in)) &&
           (to_integer || module.width(number_in(module, in.type)) > module.width(given(in)));
  };
  // A compiler drops arithmetic once it has found an operand to be 0 or 1, also that on the bits.
  const auto may_vanish = [&](const Instruction& in) {
    return is_copy(in) || in.op == spv::OpExtInst || in.op == spv::OpUConvert ||
           in.op == spv::OpSConvert || (in.op >= spv::OpSNegate && in.op <= spv::OpSMulExtended) ||
           (in.op >= spv::OpShiftRightLogical && in.op <= spv::OpBitReverse);
  };
  conceal_operands(module, converts, follow_values(module, rounds, may_vanish));
}

}  // namespace crosskern::spirv
