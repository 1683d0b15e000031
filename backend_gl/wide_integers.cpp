#include "wide_integers.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;

}  // namespace

void hide_wide_shift_counts(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op >= spv::OpShiftRightLogical && in.op <= spv::OpShiftLeftLogical &&
           module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    b.define(in.result, in.op, in.type, {in[0], b.opaque(in[1])});
  });
}

void extend_signs_by_hand(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSConvert && module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id words = m.resize(module.integers_like(in.type, 32, true), in[0], true);
    const Id wide = module.intern(spv::OpTypeInt, 0, {64, 0});
    const auto extend = [&](Id word) {
      const Id sign = m.with(spv::OpShiftRightArithmetic, word, 31);
      return b.cast(wide, m.bits(m.compose({word, sign})));
    };
    m.replace(in, b.cast(in.type, m.map(words, extend)));
  });
}

void convert_floats_by_words(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpConvertFToU || in.op == spv::OpConvertFToS) &&
           module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id wide = module.intern(spv::OpTypeInt, 0, {64, 0});
    const auto convert = [&](Id x) {
      const auto times = [&](Id value, double factor) {
        return m.op(spv::OpFMul, value, m.real(m.type(x), factor));
      };
      const auto word = [&](Id of) { return b.op(spv::OpConvertFToU, module.uint_type(), {of}); };
      // Each step is exact, since it only scales by a power of two or drops digits.
      const Id size = m.glsl(GLSLstd450FAbs, {x});
      const Id upper = m.glsl(GLSLstd450Trunc, {times(size, 0x1p-32)});
      const Id lower = m.op(spv::OpFSub, size, times(upper, 0x1p32));
      const Id whole = b.cast(wide, m.compose({word(lower), word(upper)}));
      if (in.op == spv::OpConvertFToU) return whole;
      const Id negated = m.op(spv::OpISub, module.splat(wide, 0), whole);
      return m.select(m.test(spv::OpFOrdLessThan, x, m.real(m.type(x), 0)), negated, whole);
    };
    m.replace(in,
              b.cast(in.type, m.map(m.resize_real(in[0], std::max(m.width(in[0]), 32U)), convert)));
  });
}

}  // namespace crosskern::gl
