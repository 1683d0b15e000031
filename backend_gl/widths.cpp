#include "widths.hpp"

#include <algorithm>

#include "emulate/math.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

bool exchanges(spv::Op op) {
  return op == spv::OpGroupNonUniformBroadcast || op == spv::OpGroupNonUniformBroadcastFirst ||
         (op >= spv::OpGroupNonUniformShuffle && op <= spv::OpGroupNonUniformShuffleDown) ||
         op == spv::OpGroupNonUniformQuadBroadcast || op == spv::OpGroupNonUniformQuadSwap;
}

void extend_again(Math& m, const Instruction& in) {
  const bool with_sign = in.op == spv::OpSConvert;
  const Id type = m.module.integers_like(in.type, 32, with_sign);
  const Id extended = m.b.op(with_sign ? spv::OpBitFieldSExtract : spv::OpBitFieldUExtract, type,
                             {m.b.op(in.op, type, in.operands), m.module.uint_constant(0),
                              m.module.uint_constant(m.width(in[0]))});
  m.replace(in, m.resize(in.type, extended, with_sign));
}

bool hide_origin(Math& m, const Instruction& in) {
  const Module& module = m.module;
  const auto width = [&] { return module.scalar_type(in.type)[0]; };
  if (exchanges(in.op) && is_real(module, in.type) && width() == 32) {
    spirv::Words operands = in.operands;
    operands[1] = m.bits(in[1]);
    m.replace(in, m.b.cast(in.type, m.b.op(in.op, m.type(operands[1]), operands)));
    return true;
  }
  if (in.op < spv::OpConvertFToU || in.op > spv::OpSConvert) return false;
  if (in.op >= spv::OpUConvert) {
    if (m.width(in[0]) >= 32 || width() < 32) return false;
    extend_again(m, in);
  } else if (in.op >= spv::OpConvertSToF && m.width(in[0]) == 64 && width() == 16) {
    m.replace(in, m.resize_real(m.b.op(in.op, m.reals_like(in.type, 32), in.operands), 16));
  } else if (in.op < spv::OpConvertSToF && m.width(in[0]) == 16 && width() == 64) {
    m.b.define(in.result, in.op, in.type, {m.resize_real(in[0], 32)});
  } else {
    return false;
  }
  return true;
}

}  // namespace

void hide_wide_shift_counts(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op >= spv::OpShiftRightLogical && in.op <= spv::OpShiftLeftLogical &&
           module.scalar_type(in.type)[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id count = m.map(in[1], [&](Id each) {
      return m.select(b.opaque_truth(), each, module.splat(m.type(each), 0));
    });
    b.define(in.result, in.op, in.type, {in[0], count});
  });
}

void hide_narrow_origins(Module& module) {
  const auto is_narrow_type = [&](const Instruction& global) {
    return global.type == 0 && global.result != 0 && is_narrow(module, global.result);
  };
  if (std::ranges::none_of(module.globals(), is_narrow_type)) return;
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    Math math(module, b);
    return hide_origin(math, in);
  });
}

}  // namespace crosskern::gl
