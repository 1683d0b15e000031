// SPV_KHR_bfloat16 lets a shader move these numbers, convert them, and take their dot products. So
// a device without them needs only 16-bit integers.
#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

using namespace spv;

bool holds_bfloat16(const Module& module, Id type) {
  return type != 0 && is_bfloat16(module.scalar_type(type));
}

Id widen(Math& m, Id value) {
  const Id bits = m.b.op(OpUConvert, m.module.integers_like(m.type(value), 32, false), {value});
  return m.b.cast(m.reals_like(m.type(value), 32), m.with(OpShiftLeftLogical, bits, 16));
}

// Gives `in`'s result the float, rounded to nearest even unless a decoration says toward zero.
void narrow(Math& m, const Instruction& in, Id value) {
  const Id bits = m.bits(value);
  const Id upper = m.with(OpShiftRightLogical, bits, 16);
  Id rounded = upper;
  if (m.module.decoration(in.result, DecorationFPRoundingMode) != FPRoundingModeRTZ) {
    const Id half = m.with(OpIAdd, m.with(OpBitwiseAnd, upper, 1), 0x7fff);
    rounded = m.with(OpShiftRightLogical, m.op(OpIAdd, bits, half), 16);
  }
  const Id is_nan = m.test_with(OpUGreaterThan, m.with(OpBitwiseAnd, bits, 0x7fffffff), 0x7f800000);
  m.module.decorations.erase(in.result);
  m.b.define(in.result, OpUConvert, in.type,
             {m.select(is_nan, m.with(OpBitwiseOr, upper, 0x40), rounded)});
}

bool lower(Math& m, const Instruction& in) {
  if (in.op == OpExtInst && in[0] == m.module.import_of(printf_set)) {
    Instruction wider = in;
    for (Id& value : std::span(wider.operands).subspan(3))
      value = holds_bfloat16(m.module, m.type(value)) ? widen(m, value) : value;
    m.b.keep(wider);
    return true;
  }
  const bool converts = in.op >= OpConvertFToU && in.op <= OpFConvert;
  if (!converts && in.op != OpDot) return false;
  const bool takes = holds_bfloat16(m.module, m.type(in[0]));
  if (in.op == OpDot && takes) {
    narrow(m, in, m.b.op(OpDot, m.reals_like(in.type, 32), {widen(m, in[0]), widen(m, in[1])}));
  } else if (takes && in.op == OpFConvert) {
    m.replace(in, m.resize_real(widen(m, in[0]), m.module.width(in.type)));
  } else if (takes) {
    m.b.define(in.result, in.op, in.type, {widen(m, in[0])});
  } else if (holds_bfloat16(m.module, in.type)) {
    narrow(m, in,
           in.op == OpFConvert ? m.resize_real(in[0], 32)
                               : m.b.op(in.op, m.reals_like(in.type, 32), {in[0]}));
  } else {
    return false;
  }
  return true;
}

}  // namespace

void emulate_bfloat16(Module& module) {
  module.capabilities.erase(newer::bfloat16_type);
  module.capabilities.erase(newer::bfloat16_dot_product);
  module.extensions.erase("SPV_KHR_bfloat16");
  const auto found = std::ranges::find_if(module.globals(), is_bfloat16);
  if (found == module.globals().end()) return;
  const Id type = found->result;
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    return lower(m, in);
  });
  module.capabilities.insert(CapabilityInt16);
  module.edit(type) = {OpTypeInt, 0, type, {16, 0}};
  merge_equal_types(module);
  module.edit_each_instruction([&](Instruction& in) {
    if (in.op == OpBitcast && module.type_of(in[0]) == in.type) in.op = OpCopyObject;
  });
}

}  // namespace crosskern::spirv
