// Symptom: a compiler takes int(float(i)) for i and double(float(d)) for d, which are then never
// rounded.
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_rounded_conversions(Module& module) {
  const auto width = [&](Id type) { return module.scalar_type(type)[0]; };
  // Without arithmetic on halves, a module may not take their bits either.
  const auto can_hide = [&](Id type) {
    return is_real(module, type) && !is_bfloat16(module.scalar_type(type)) &&
           (width(type) >= 32 ||
            (width(type) == 16 && module.capabilities.contains(spv::CapabilityFloat16)));
  };
  const auto rounds = [&](const Instruction& in) {
    const bool from_integer = in.op == spv::OpConvertSToF || in.op == spv::OpConvertUToF;
    if ((!from_integer && in.op != spv::OpFConvert) || !can_hide(in.type)) return false;
    const std::uint32_t given = width(module.type_of(in[0]));
    return from_integer ? given >= width(in.type) : given > width(in.type);
  };
  const auto converts = [&](const Instruction& in) {
    const bool to_integer = in.op == spv::OpConvertFToS || in.op == spv::OpConvertFToU;
    return (to_integer || in.op == spv::OpFConvert) && can_hide(module.type_of(in[0])) &&
           (to_integer || width(in.type) > width(module.type_of(in[0])));
  };
  // A compiler drops arithmetic once it has found an operand to be 0 or 1.
  const auto may_vanish = [&](const Instruction& in) {
    return is_copy(in) || in.op == spv::OpExtInst ||
           (in.op >= spv::OpFNegate && in.op <= spv::OpDot && is_real(module, in.type));
  };
  conceal_operands(module, converts, follow_values(module, rounds, may_vanish));
}

}  // namespace crosskern::spirv
