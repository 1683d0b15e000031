// The driver's own result is the nearest float. Doubles then tell on which side of it the exact
// result lies, and a float's neighbour toward zero has the bits before its own.
#include "emulate/rounding.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include "emulate/passes.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;

struct Rounded {
  Id nearest;
  Id error;  ///< Doubles with the sign of the exact result minus `nearest`.
};

// A compiler must neither fuse nor rearrange what follows.
Id precise(Math& m, Id value) {
  m.module.decorate(value, spv::DecorationNoContraction);
  return value;
}

Id minus(Math& m, Id left, Id right) {
  return precise(m, m.op(spv::OpFSub, m.resize_real(left, 64), m.resize_real(right, 64)));
}

Rounded from_doubles(Math& m, Id exact) {
  const Id nearest = precise(m, m.resize_real(exact, 32));
  return {nearest, minus(m, exact, nearest)};
}

// The sum less its larger term is exact, where the sum itself may not fit a double.
Rounded add(Math& m, Id left, Id right) {
  const Id left_is_larger = m.test(spv::OpFOrdGreaterThan, m.glsl(GLSLstd450FAbs, {left}),
                                   m.glsl(GLSLstd450FAbs, {right}));
  const Id nearest = precise(m, m.op(spv::OpFAdd, left, right));
  return {nearest, minus(m, m.select(left_is_larger, right, left),
                         minus(m, nearest, m.select(left_is_larger, left, right)))};
}

Rounded multiply(Math& m, Id left, Id right) {
  return from_doubles(
      m, precise(m, m.op(spv::OpFMul, m.resize_real(left, 64), m.resize_real(right, 64))));
}

// Each half of an integer fits a double.
Rounded from_integers(Math& m, spv::Op convert, Id value) {
  m.module.capabilities.insert(spv::CapabilityFloat64);
  const Id doubles = m.reals_like(m.type(value), 64);
  if (m.width(value) < 64) return from_doubles(m, m.b.op(convert, doubles, {value}));
  const Id high = m.b.op(convert, doubles, {m.with(spv::OpBitwiseAnd, value, ~0xffffffffLL)});
  const Id low = m.b.op(convert, doubles, {m.with(spv::OpBitwiseAnd, value, 0xffffffffLL)});
  const Id nearest = precise(m, m.resize_real(precise(m, m.op(spv::OpFAdd, high, low)), 32));
  return {nearest, precise(m, m.op(spv::OpFAdd, minus(m, high, nearest), low))};
}

Id toward_zero(Math& m, Rounded rounded) {
  const Id sides = m.op(spv::OpFMul, rounded.error, m.resize_real(rounded.nearest, 64));
  const Id is_too_far = m.test(spv::OpFOrdLessThan, sides, m.real(m.type(sides), 0));
  const Id before = m.with(spv::OpISub, m.bits(rounded.nearest), 1);
  return m.select(is_too_far, m.b.cast(m.type(rounded.nearest), before), rounded.nearest);
}

Id scale(Math& m, Id value, Id factor) {
  const Instruction& type = m.module[m.type(value)];
  if (type.op == spv::OpTypeMatrix)
    return m.map(value, [&](Id column) { return scale(m, column, factor); });
  return toward_zero(m, multiply(m, value, m.compose(Words(type[1], factor))));
}

}  // namespace

bool is_correctly_rounded(const Module& module, const Instruction& in) {
  switch (in.op) {
    case spv::OpFAdd:
    case spv::OpFSub:
    case spv::OpFMul:
    case spv::OpVectorTimesScalar:
    case spv::OpMatrixTimesScalar:
    case spv::OpOuterProduct:
    case spv::OpConvertSToF:
    case spv::OpConvertUToF: return true;
    case spv::OpFConvert: return module.width(module.type_of(in[0])) == 64;
    case spv::OpExtInst: return in[1] == GLSLstd450Fract;
    default: return false;
  }
}

Id compute_toward_zero(Math& m, const Instruction& in) {
  const auto negated = [&](Id value) { return m.b.op(spv::OpFNegate, m.type(value), {value}); };
  switch (in.op) {
    case spv::OpFAdd: return toward_zero(m, add(m, in[0], in[1]));
    case spv::OpFSub: return toward_zero(m, add(m, in[0], negated(in[1])));
    case spv::OpFMul: return toward_zero(m, multiply(m, in[0], in[1]));
    case spv::OpVectorTimesScalar:
    case spv::OpMatrixTimesScalar: return scale(m, in[0], in[1]);
    case spv::OpOuterProduct: return m.map(in[1], [&](Id each) { return scale(m, in[0], each); });
    case spv::OpFConvert: return toward_zero(m, from_doubles(m, in[0]));
    case spv::OpExtInst:
      return toward_zero(m, add(m, in[2], negated(m.glsl(GLSLstd450Floor, {in[2]}))));
    default: return toward_zero(m, from_integers(m, in.op, in[0]));
  }
}

Id round_to_odd(Math& m, Id doubles) {
  const Rounded rounded = from_doubles(m, doubles);
  const Id cut = toward_zero(m, rounded);
  const Id size = m.glsl(GLSLstd450FAbs, {rounded.error});
  return m.select(m.test(spv::OpFOrdGreaterThan, size, m.real(m.type(size), 0)),
                  m.b.cast(m.type(cut), m.with(spv::OpBitwiseOr, m.bits(cut), 1)), cut);
}

void apply_rounding_modes(Module& module) {
  const bool is_cut = has_float_mode(module, spv::ExecutionModeRoundingModeRTZ, 32);
  const auto wanted = [&](const Instruction& in) {
    return is_cut && is_real(module, in.type) && module.width(in.type) == 32 &&
           is_correctly_rounded(module, in);
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Math math(module, b);
    math.replace(in, compute_toward_zero(math, in));
  });
}

void drop_rounding_decorations(Module& module) {
  module.for_each_instruction(
      [&](const Instruction& in) { module.undecorate(in.result, spv::DecorationFPRoundingMode); });
}

}  // namespace crosskern::gl
