// Symptom: a compiler takes int(float(i)) for i and double(float(d)) for d, which are then never
// rounded.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_rounded_conversions(Module& module) {
  const auto rounds = [&](const Instruction& in) {
    const bool from_integer = in.op == spv::OpConvertSToF || in.op == spv::OpConvertUToF;
    if ((!from_integer && in.op != spv::OpFConvert) || !is_hidable_float(module, in.type))
      return false;
    const std::uint32_t given = module.width(module.type_of(in[0]));
    return from_integer ? given >= module.width(in.type) : given > module.width(in.type);
  };
  const auto converts = [&](const Instruction& in) {
    const bool to_integer = in.op == spv::OpConvertFToS || in.op == spv::OpConvertFToU;
    return (to_integer || in.op == spv::OpFConvert) &&
           is_hidable_float(module, module.type_of(in[0])) &&
           (to_integer || module.width(in.type) > module.width(module.type_of(in[0])));
  };
  // A compiler drops arithmetic once it has found an operand to be 0 or 1.
  const auto may_vanish = [&](const Instruction& in) {
    return is_copy(in) || in.op == spv::OpExtInst ||
           (in.op >= spv::OpFNegate && in.op <= spv::OpDot && is_real(module, in.type));
  };
  conceal_operands(module, converts, follow_values(module, rounds, may_vanish));
}

}  // namespace crosskern::spirv
