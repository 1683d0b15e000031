// Symptom: where a compiler simplifies `x & 1` or `1 < x + x` of an 8-, 16- or 64-bit integer, a
// constant gets stray bits. That happens only in a module to which it adds routines of its own.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// 0 for what is no integer.
std::uint32_t integer_width(const Module& module, Id type) {
  return type != 0 && module.scalar_type(type).op == spv::OpTypeInt ? module.width(type) : 0;
}

// These make no mask and no comparison, so they may see each other.
bool only_wraps(const Instruction& in) {
  return in.op == spv::OpIAdd || in.op == spv::OpISub || in.op == spv::OpIMul ||
         in.op == spv::OpBitwiseXor || in.op == spv::OpConvertFToU || in.op == spv::OpConvertFToS;
}

bool may_need_routines(const Module& module) {
  const auto divides_or_converts = [&](const Instruction& in) {
    const bool converts = in.op == spv::OpConvertFToU || in.op == spv::OpConvertFToS;
    const bool divides = in.op >= spv::OpUDiv && in.op <= spv::OpSMod;
    return (converts || divides) && integer_width(module, in.type) == 64;
  };
  // Divisions and roots are routines for doubles, and for floats that must round in a given way.
  return module.capabilities.contains(spv::CapabilityFloat64) ||
         module.capabilities.contains(spv::CapabilityRoundingModeRTE) ||
         module.capabilities.contains(spv::CapabilityRoundingModeRTZ) ||
         has_instruction(module, divides_or_converts);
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
  const auto is_open = [&](const Instruction& in) { return only_wraps(in) && is_odd(in.type); };
  const auto looks_closer = [&](const Instruction& in) {
    return in.type != 0 && (resizes(in) || (is_arithmetic(in) && !only_wraps(in)));
  };
  std::set<Id> open = follow_values(module, is_open);
  std::erase_if(open, [&](Id value) {
    const Id type = module.type_of(value);
    return !is_odd(type) || module.is_storage_only(type);
  });
  std::set<Id> hidden;  // Found first, since hiding adds such instructions.
  module.for_each_instruction([&](const Instruction& in) {
    if (integer_width(module, in.type) == 0 || module.is_storage_only(in.type)) return;
    if (looks_closer(in) && (resizes(in) || is_odd(in.type))) hidden.insert(in.result);
  });
  conceal_operands(module, looks_closer, open);
  module.renew_ids();
  const auto wanted = [&](const Instruction& in) { return hidden.contains(in.result); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    if (resizes(in)) {
      // Through conceal(), a compiler would still narrow a later mask to the operand's width.
      m.replace(in, m.op(spv::OpShiftRightLogical, b.op(in.op, in.type, in.operands),
                         conceal(m, module.splat(in.type, 0))));
    } else if (in.op == spv::OpUMod) {
      // x % 2 would become x & 1.
      const Id quotient = conceal(m, m.op(spv::OpUDiv, in[0], in[1]));
      m.replace(in, m.op(spv::OpISub, in[0], conceal(m, m.op(spv::OpIMul, quotient, in[1]))));
    } else {
      // x & 1 is wrong whatever takes it, so its mask is hidden too.
      Words operands = in.operands;
      if (in.op == spv::OpBitwiseAnd) operands = {conceal(m, in[0]), conceal(m, in[1])};
      m.replace(in, conceal(m, b.op(in.op, in.type, operands)));
    }
  });
}

}  // namespace crosskern::spirv
