// Conversions between types of numbers, bit casts and packing.
#include <spirv/unified1/GLSL.std.450.h>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/numbers/texels.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Kind = Finding::Kind;

void float_to_integer(Machine& m, const Op& op) {
  const Number to = op.result.number;
  const bool is_signed = op.words[0] == spv::OpConvertFToS;
  const double end = std::ldexp(1, to.width - int{is_signed});
  for_each_number<1>(m, op, [&](Lane lane, const Cell& cell) {
    const Real x(cell, *op.rules);
    const double whole = std::trunc(x.value);
    if (whole >= (is_signed ? -end : 0) && whole < end) {
      const std::uint64_t bits = is_signed
                                     ? static_cast<std::uint64_t>(static_cast<std::int64_t>(whole))
                                     : static_cast<std::uint64_t>(whole);
      const bool is_certain = std::trunc(x.low) == std::trunc(x.high);
      return Cell{bits & to.mask(), x.doubt | (is_certain ? 0 : by_range)};
    }
    // Most GPUs give the nearest integer that there is.
    const std::uint64_t top = to.mask() >> int{is_signed};
    const std::uint64_t nearest = whole > 0 ? top : whole < 0 && is_signed ? top + 1 : 0;
    if (is_undefined(x.doubt)) return Cell{nearest, x.doubt};
    const char* pattern = is_signed ? "{} does not fit a signed integer of {} bits"
                                    : "{} does not fit an unsigned integer of {} bits";
    return Cell{nearest,
                x.doubt | m.faults.undefined(op, lane, Kind::conversion_out_of_range, pattern,
                                             {{op.in[0].number, cell.bits}, {u32, to.width}})};
  });
}

void integer_to_float(Machine& m, const Op& op) {
  const Rules& rules = *op.rules;
  for_each_number<1>(m, op, [&](Lane, const Cell& cell) {
    const std::int64_t with_sign = op.in[0].number.with_sign(cell.bits);
    const bool is_negative = op.words[0] == spv::OpConvertSToF && with_sign < 0;
    std::uint64_t size = is_negative ? -static_cast<std::uint64_t>(with_sign) : cell.bits;
    const bool fits = 64 - std::countl_zero(size) - std::countr_zero(size) <= rules.digits;
    // A bit that stands for all that a double drops keeps the second rounding right.
    if (size >> 53U != 0 && rules.number.width != 64 && size % 2048 != 0)
      size = size / 2048 * 2048 | 2048U;
    const double exact = static_cast<double>(size) * (is_negative ? -1 : 1);
    return bounded(exact, exact, exact, fits ? 0 : rules.epsilon * std::abs(exact), cell.doubt,
                   rules)
        .cell();
  });
}

void float_to_float(Machine& m, const Op& op) {
  const Rules& from = m.program.rules_for(op.in[0].number);
  Rules to = *op.rules;
  if (op.words.size() > 1) to.toward_zero = op.words[1] == spv::FPRoundingModeRTZ;
  for_each_number<1>(m, op,
                     [&](Lane, const Cell& cell) { return convert(Real(cell, from), to).cell(); });
}

// The sign of a computed zero is the driver's to choose.
Cell bits_of(const Cell& cell, Number number) {
  Cell bits = as_bits(cell);
  if (number.is_real() && cell.terms != 0 && to_double(cell.bits, number) == 0)
    bits.doubt |= by_range;
  return bits;
}

void cast_bits(Machine& m, const Op& op) {
  const Number from = op.in[0].number;
  const Number to = op.result.number;
  const Rows in = m.rows(op.in[0]);
  const Rows out = m.rows(op.result);
  for (const Lane lane : m.active) {
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      Cell cell;
      for (std::uint32_t bit = 0; bit < to.width; bit += from.width) {
        const std::uint32_t at = i * to.width + bit;
        const Cell part = bits_of(in(at / from.width, lane), from);
        cell.bits |= (part.bits >> at % from.width << bit) & to.mask();
        cell.doubt = join(cell.doubt, part.doubt);
      }
      out(i, lane) = cell;
    }
  }
}

enum Packing : std::uint8_t { unorm, snorm, halves };

Cell pack_half(Machine& m, const Op& op, Lane lane, const Cell& cell) {
  const Real x(cell, m.program.rules_for(f32));
  Cell half = convert(x, m.program.rules_for(f16)).cell();
  // A device may assume that no operand is infinite, and SwiftShader packs one as a NaN.
  if (std::isinf(x.value)) half.doubt = join(half.doubt, by_range);
  if (m.job.finds_non_finite && std::isfinite(x.value) && std::isinf(from_half(half.bits))) {
    half.doubt = join(half.doubt, m.faults.undefined(op, lane, Kind::non_finite,
                                                     "packing {} as a half makes an infinity",
                                                     {{f32, cell.bits}}));
  }
  return half;
}

void pack(Machine& m, const Op& op) {
  const std::uint32_t width = 32 / op.in[0].count;
  for_each_number<0>(m, op, [&](Lane lane) {
    Cell word;
    std::uint64_t defined = 0;
    for (std::uint32_t i = 0; i < op.in[0].count; ++i) {
      const Cell& cell = m.rows(op.in[0])(i, lane);
      Cell part = op.words[0] == halves ? pack_half(m, op, lane, cell)
                                        : to_normalized(cell, width, op.words[0] == snorm, true);
      word.bits |= part.bits << (i * width);
      word.doubt = join(word.doubt, as_bits(part).doubt);
      if (!is_undefined(part.doubt)) defined |= (u32.mask() >> (32 - width)) << (i * width);
    }
    word.define_bits(defined, u32.mask());
    return word;
  });
}

void unpack(Machine& m, const Op& op) {
  const Number number{Number::Kind::natural, static_cast<std::uint8_t>(32 / op.result.count)};
  for (const Lane lane : m.active) {
    const Cell& word = m.rows(op.in[0])(0, lane);
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      const Cell part{word.bits >> (i * number.width) & number.mask(), word.doubt};
      m.rows(op.result)(i, lane) =
          op.words[0] == halves
              ? convert(Real(part, m.program.rules_for(f16)), m.program.rules_for(f32)).cell()
              : from_normalized(part, number.width, op.words[0] == snorm);
    }
  }
}

}  // namespace

bool decode_conversion(Decoder& d, const Instruction& in) {
  const std::uint32_t code = code_of(d.module, in);
  const auto emit = [&](Op::Handler run, std::uint32_t word) -> Op& {
    Op& op = d.emit(in, run, d.operands(in), Op::Role::by_number);
    op.words = {word};
    op.cost *= 3;
    return op;
  };
  switch (code) {
    case spv::OpConvertFToS:
    case spv::OpConvertFToU:
      emit(float_to_integer, code).rules = d.rules(in, d.value(in[0]).number);
      break;
    case spv::OpConvertSToF:
    case spv::OpConvertUToF:
      emit(integer_to_float, code).rules = d.rules(in, d.shape(in.type).number);
      break;
    case spv::OpFConvert: {
      Op& op = emit(float_to_float, code);
      op.rules = d.rules(in, op.result.number);
      if (const auto mode = d.module.decoration(in.result, spv::DecorationFPRoundingMode))
        op.words.push_back(*mode);
      break;
    }
    case spv::OpBitcast:
    case glsl + GLSLstd450PackDouble2x32:
    case glsl + GLSLstd450UnpackDouble2x32: emit(cast_bits, code); break;
    case glsl + GLSLstd450PackUnorm4x8:
    case glsl + GLSLstd450PackUnorm2x16: emit(pack, unorm); break;
    case glsl + GLSLstd450PackSnorm4x8:
    case glsl + GLSLstd450PackSnorm2x16: emit(pack, snorm); break;
    case glsl + GLSLstd450PackHalf2x16: emit(pack, halves); break;
    case glsl + GLSLstd450UnpackUnorm4x8:
    case glsl + GLSLstd450UnpackUnorm2x16: emit(unpack, unorm); break;
    case glsl + GLSLstd450UnpackSnorm4x8:
    case glsl + GLSLstd450UnpackSnorm2x16: emit(unpack, snorm); break;
    case glsl + GLSLstd450UnpackHalf2x16: emit(unpack, halves); break;
    default: return false;
  }
  return true;
}

}  // namespace crosskern::reference
