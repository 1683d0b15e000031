// Symptom: where a compiler simplifies `x & 1` or `1 < x + x` of an integer that has not 32 bits, a
// constant gets stray bits. That happens only in a module for which it brings in routines of its
// own.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// 0 for what is no integer.
std::uint32_t integer_width(const Module& module, Id type) {
  return type != 0 && module.scalar_type(type).op == spv::OpTypeInt ? module.width(type) : 0;
}

bool may_need_routines(const Module& module) {
  // Divisions and roots are routines for doubles, and for floats that must round in a given way.
  bool found = module.capabilities.contains(spv::CapabilityFloat64) ||
               module.capabilities.contains(spv::CapabilityRoundingModeRTE) ||
               module.capabilities.contains(spv::CapabilityRoundingModeRTZ);
  module.for_each_instruction([&](const Instruction& in) {
    const bool converts = in.op == spv::OpConvertFToU || in.op == spv::OpConvertFToS;
    const bool divides = in.op >= spv::OpUDiv && in.op <= spv::OpSMod;
    found = found || ((converts || divides) && integer_width(module, in.type) == 64);
  });
  return found;
}

}  // namespace

void hide_odd_widths(Module& module) {
  if (!may_need_routines(module)) return;
  const auto is_odd = [&](Id type) {
    const std::uint32_t width = integer_width(module, type);
    return width != 0 && width != 32;
  };
  const auto resizes = [&](const Instruction& in) {
    if (in.op != spv::OpUConvert && in.op != spv::OpSConvert && in.op != spv::OpBitcast)
      return false;
    const Id from = module.type_of(in[0]);
    return is_odd(from) && module.width(from) != module.width(in.type);
  };
  const auto wanted = [&](const Instruction& in) {
    if (integer_width(module, in.type) == 0 || module.is_storage_only(in.type)) return false;
    const bool computes = in.op == spv::OpExtInst ||
                          (in.op >= spv::OpConvertFToU && in.op <= spv::OpBitCount && !is_copy(in));
    return resizes(in) || (computes && is_odd(in.type));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    if (resizes(in)) {
      // Through conceal(), a compiler would still narrow a later mask to the operand's width.
      m.replace(in, m.op(spv::OpShiftRightLogical, b.op(in.op, in.type, in.operands),
                         conceal(m, module.splat(in.type, 0))));
    } else if (in.op == spv::OpUMod) {
      const Id quotient = conceal(m, m.op(spv::OpUDiv, in[0], in[1]));
      m.replace(in, m.op(spv::OpISub, in[0], conceal(m, m.op(spv::OpIMul, quotient, in[1]))));
    } else {
      Words operands = in.operands;
      if (in.op == spv::OpBitwiseAnd) operands = {conceal(m, in[0]), conceal(m, in[1])};
      m.replace(in, conceal(m, b.op(in.op, in.type, operands)));
    }
  });
}

}  // namespace crosskern::spirv
