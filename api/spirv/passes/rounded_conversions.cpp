// Symptom: a compiler takes int(float(i)) for i and double(float(d)) for d, which are then never
// rounded.
#include <spirv/unified1/GLSL.std.450.h>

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
    return from_integer ? given >= width(in.type) : given == 64;
  };
  const auto converts = [&](const Instruction& in) {
    return (in.op == spv::OpConvertFToS || in.op == spv::OpConvertFToU ||
            in.op == spv::OpFConvert) &&
           can_hide(module.type_of(in[0]));
  };
  // A compiler can drop each of these, or move it past a conversion.
  const auto may_vanish = [&](const Instruction& in) {
    return is_copy(in) || in.op == spv::OpFNegate ||
           is_glsl(module, in,
                   {GLSLstd450FAbs, GLSLstd450Floor, GLSLstd450Ceil, GLSLstd450Trunc,
                    GLSLstd450Round, GLSLstd450RoundEven});
  };
  conceal_operands(module, converts, follow_values(module, rounds, may_vanish));
}

}  // namespace crosskern::spirv
