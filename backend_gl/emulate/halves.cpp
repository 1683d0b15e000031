#include "emulate/halves.hpp"

#include <spirv/unified1/GLSL.std.450.h>

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Math;
using spirv::Routines;
using spirv::Words;

constexpr std::int64_t float_sign = 0x80000000;
constexpr std::int64_t float_exponent = 0x7f800000;  // Also an infinity.
constexpr std::int64_t half_exponent = 0x7c00;
constexpr std::int64_t half_fraction = 0x3ff;
constexpr std::int64_t dropped_digits = 13;
constexpr double largest_half = 65504;

// The bits of a float that is 2 to this power.
constexpr std::int64_t power_of_two(std::int64_t exponent) { return (exponent + 127) << 23; }

// Scaling by a power of two is exact. So x is scaled until a half's last digit is worth 1, rounded
// to a whole number, and scaled back.
Id round(Math& m, Id x, bool toward_zero) {
  const Id floats = m.type(x);
  const Id bits = m.bits(x);
  const auto number = [&](std::int64_t value) { return m.module.splat(m.type(bits), value); };
  const Id exponent = m.with(spv::OpBitwiseAnd, bits, float_exponent);
  const Id bounded =
      m.glsl(GLSLstd450UClamp, {exponent, number(power_of_two(-14)), number(power_of_two(16))});
  const Id digit = m.with(spv::OpISub, bounded, power_of_two(10) - power_of_two(0));
  const Id inverse = m.op(spv::OpISub, number(2 * power_of_two(0)), digit);
  const Id whole = m.glsl(toward_zero ? GLSLstd450Trunc : GLSLstd450RoundEven,
                          {m.op(spv::OpFMul, x, m.b.cast(floats, inverse))});
  const Id rounded = m.op(spv::OpFMul, whole, m.b.cast(floats, digit));

  const Id overflows = m.test(spv::OpFOrdGreaterThan, m.glsl(GLSLstd450FAbs, {rounded}),
                              m.real(floats, largest_half));
  Id limit = number(float_exponent);
  if (toward_zero) {
    limit = m.select(m.test(spv::OpIEqual, exponent, limit), limit,
                     m.bits(m.real(floats, largest_half)));
  }
  // A zero keeps its sign, whatever the driver's rounding has made of it.
  const Id sign = m.with(spv::OpBitwiseAnd, bits, float_sign);
  return m.b.cast(floats,
                  m.op(spv::OpBitwiseOr, m.select(overflows, limit, m.bits(rounded)), sign));
}

Id unpack(Math& m, Id bits) {
  const Id real = m.module.intern(spv::OpTypeFloat, 0, {32});
  const Id pair = m.module.intern(spv::OpTypeVector, 0, {real, 2});
  const Id finite = m.map(bits, [&](Id word) {
    return m.b.op(spv::OpCompositeExtract, real,
                  {m.b.glsl(GLSLstd450UnpackHalf2x16, pair, {word}), 0});
  });
  const Id sign = m.with(spv::OpBitwiseAnd, m.with(spv::OpShiftLeftLogical, bits, 16), float_sign);
  const Id fraction = m.with(spv::OpShiftLeftLogical,
                             m.with(spv::OpBitwiseAnd, bits, half_fraction), dropped_digits);
  const Id other = m.with(spv::OpBitwiseOr, m.op(spv::OpBitwiseOr, sign, fraction), float_exponent);
  const Id is_other =
      m.test_with(spv::OpIEqual, m.with(spv::OpBitwiseAnd, bits, half_exponent), half_exponent);
  return m.select(is_other, m.b.cast(m.type(finite), other), finite);
}

Id pack(Math& m, Id x) {
  const Id finite = m.map(x, [&](Id each) {
    const Id pair = m.compose({each, m.real(m.type(each), 0)});
    // A compiler may give that zero the sign of the other.
    return m.with(spv::OpBitwiseAnd, m.b.glsl(GLSLstd450PackHalf2x16, m.module.uint_type(), {pair}),
                  0xffff);
  });
  const Id bits = m.bits(x);
  const Id sign = m.with(spv::OpShiftRightLogical, m.with(spv::OpBitwiseAnd, bits, float_sign), 16);
  const Id rest = m.with(spv::OpBitwiseAnd, m.with(spv::OpShiftRightLogical, bits, dropped_digits),
                         half_exponent | half_fraction);
  const Id is_other =
      m.test_with(spv::OpIEqual, m.with(spv::OpBitwiseAnd, bits, float_exponent), float_exponent);
  return m.select(is_other, m.op(spv::OpBitwiseOr, sign, rest), finite);
}

}  // namespace

Id round_to_half(Math& math, Routines& routines, Id floats, bool toward_zero) {
  if (math.module[math.type(floats)].op == spv::OpTypeMatrix) {
    return math.map(floats,
                    [&](Id column) { return round_to_half(math, routines, column, toward_zero); });
  }
  return routines.call(math, toward_zero ? "cut_to_half" : "round_to_half", {floats},
                       [&](Math& m, const Words& in) { return round(m, in[0], toward_zero); });
}

Id half_from_bits(Math& math, Routines& routines, Id uints) {
  return routines.call(math, "half_from_bits", {uints},
                       [](Math& m, const Words& in) { return unpack(m, in[0]); });
}

Id bits_of_half(Math& math, Routines& routines, Id floats) {
  return routines.call(math, "bits_of_half", {floats},
                       [](Math& m, const Words& in) { return pack(m, in[0]); });
}

}  // namespace crosskern::gl
