// Symptom: a compiler takes unpackHalf2x16(packHalf2x16(x)) or float(float16_t(x)) for x, which is
// then never rounded.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_rounded_halves(Module& module) {
  const auto is_half = [&](Id type) {
    const Instruction& number = module[number_in(module, type)];
    return number.op == spv::OpTypeFloat && number[0] == 16 && !is_bfloat16(number);
  };
  const auto packs = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450PackHalf2x16});
  };
  const auto unpacks = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450UnpackHalf2x16});
  };
  const auto rounds = [&](const Instruction& in) {
    // A compiler works these functions out in floats.
    const bool is_wider =
        in.op == spv::OpExtInst && in[1] >= GLSLstd450Sin && in[1] <= GLSLstd450InverseSqrt;
    return packs(in) || ((in.op == spv::OpFConvert || is_wider) && is_half(in.type));
  };
  const auto widens = [&](const Instruction& in) {
    return unpacks(in) || (in.op == spv::OpFConvert && is_half(module.type_of(in[0])) &&
                           is_hidable_float(module, number_in(module, module.type_of(in[0]))));
  };
  const auto moves_bits = [&](const Instruction& in) {
    return is_copy(in) || (in.op >= spv::OpShiftRightLogical && in.op <= spv::OpBitFieldUExtract) ||
           in.op == spv::OpUConvert || in.op == spv::OpFNegate ||
           is_glsl(module, in, {GLSLstd450FAbs});
  };
  conceal_operands(module, widens, follow_values(module, rounds, moves_bits), conceal_bits);
}

}  // namespace crosskern::spirv
