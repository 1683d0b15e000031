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
  const auto is_wide = [&](const Instruction& in) { return module.width(in.type) == 64; };
  const auto shifts = [&](const Instruction& in) {
    return (in.op == spv::OpShiftLeftLogical || in.op == spv::OpIMul) && is_wide(in);
  };
  const auto adds = [&](const Instruction& in) {
    return (in.op == spv::OpIAdd || in.op == spv::OpISub) && is_wide(in);
  };
  conceal_operands(module, adds, follow_values(module, shifts));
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
