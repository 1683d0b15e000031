#include "wide_integers.hpp"

#include "spirv/origins.hpp"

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
           module.width(in.type) == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    b.define(in.result, in.op, in.type, {in[0], b.opaque(in[1])});
  });
}

void hide_shifted_terms(Module& module) {
  const bool adds = has_instruction(module, [&](const Instruction& in) {
    return (in.op == spv::OpIAdd || in.op == spv::OpISub || in.op == spv::OpSNegate) &&
           module.width(in.type) == 64;
  });
  const auto wanted = [&](const Instruction& in) {
    return adds && in.op == spv::OpShiftLeftLogical && module.width(in.type) == 64 &&
           module.integer(in[1]).value_or(64) > 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const auto count = module.integer(in[1]);
    if (!count) {
      b.define(in.result, in.op, in.type, {in[0], conceal(m, in[1])});
      return;
    }
    const Id upper = m.with(in.op, m.resize(module.uint_type(), in[0], false), *count - 32);
    const Id wide = module.intern(spv::OpTypeInt, 0, {64, 0});
    m.replace(in, b.cast(in.type, b.cast(wide, m.compose({module.uint_constant(0), upper}))));
  });
}

void extend_signs_by_hand(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSConvert && module.width(in.type) == 64;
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

}  // namespace crosskern::gl
