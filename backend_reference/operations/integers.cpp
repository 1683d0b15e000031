// Operations on integers and booleans.
#include <spirv/unified1/GLSL.std.450.h>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Kind = Finding::Kind;
using Bits = std::uint64_t;
using Signed = std::int64_t;
__extension__ using Wide = __int128;
__extension__ using WideBits = unsigned __int128;

// `F` takes numbers of type T, which says whether they are signed.
template <class T>
T read(Number number, const Cell& cell) {
  return std::is_signed_v<T> ? static_cast<T>(number.with_sign(cell.bits))
                             : static_cast<T>(cell.bits);
}

template <class T, std::size_t Operands, class F>
void apply(Machine& m, const Op& op) {
  const Number number = op.in[0].number;
  const Bits mask = op.result.number.mask();
  for_each_number<Operands>(m, op, [&](Lane, const auto&... cells) {
    Doubt doubt = 0;
    ((doubt = join(doubt, cells.doubt)), ...);
    return Cell{static_cast<Bits>(F{}(read<T>(number, cells)...)) & mask, doubt};
  });
}

template <class T, std::size_t Operands = 2, class F>
Op::Handler handler(F /*function*/) {
  return apply<T, Operands, F>;
}

// One operand of `x & 0`, `x * 0` or `x || true` decides, whatever the other is.
template <class F, bool ByOnes>
void apply_with_absorbing(Machine& m, const Op& op) {
  const Bits mask = op.result.number.kind == Number::Kind::boolean ? 1 : op.result.number.mask();
  for_each_number<2>(m, op, [&](Lane, const Cell& a, const Cell& b) {
    Cell cell{F{}(a.bits, b.bits) & mask, join(a.doubt, b.doubt)};
    if (cell.doubt == 0) return cell;
    for (const Cell* each : {&a, &b}) {
      if (each->bits == (ByOnes ? mask : 0)) cell.doubt = std::min(cell.doubt, each->doubt);
    }
    if (!std::is_same_v<F, std::multiplies<>>) {
      const auto deciding = [](const Cell& each) {
        return each.defined_bits() & (ByOnes ? each.bits : ~each.bits);
      };
      cell.define_bits((a.defined_bits() & b.defined_bits()) | deciding(a) | deciding(b), mask);
    }
    return cell;
  });
}

Bits divide_signed(spv::Op code, Signed a, Signed b) {
  if (code == spv::OpSDiv) return static_cast<Bits>(a / b);
  const Signed rest = a % b;
  return static_cast<Bits>(code == spv::OpSMod && rest != 0 && (rest < 0) != (b < 0) ? rest + b
                                                                                     : rest);
}

void divide(Machine& m, const Op& op) {
  const Number number = op.result.number;
  const auto code = static_cast<spv::Op>(op.words[0]);
  const bool is_signed = code != spv::OpUDiv && code != spv::OpUMod;
  const bool is_division = code == spv::OpUDiv || code == spv::OpSDiv;
  const Bits lowest = number.mask() / 2 + 1;
  for_each_number<2>(m, op, [&](Lane lane, const Cell& a, const Cell& b) {
    const Doubt doubt = join(a.doubt, b.doubt);
    if (b.bits == 0 && is_undefined(b.doubt)) return Cell{0, doubt};
    if (b.bits == 0) {
      if (Fault* fault = m.faults.add(Kind::division_by_zero, op, nullptr, lane)) {
        fault->text = (is_division ? "integer division of " : "integer remainder of ") +
                      to_text(number, a.bits) + " by zero";
      }
      return Cell{0, doubt | by_range};
    }
    if (is_signed && a.bits == lowest && b.bits == number.mask()) {
      return Cell{
          is_division ? lowest : 0,
          join(doubt, m.faults.undefined(op, lane, Kind::outside_domain,
                                         "{} divided by -1 overflows", {{number, a.bits}}))};
    }
    if (!is_signed) return Cell{is_division ? a.bits / b.bits : a.bits % b.bits, doubt};
    return Cell{
        divide_signed(code, number.with_sign(a.bits), number.with_sign(b.bits)) & number.mask(),
        doubt};
  });
}

void shift(Machine& m, const Op& op) {
  const Number number = op.result.number;
  const std::uint32_t code = op.words[0];
  for_each_number<2>(m, op, [&](Lane lane, const Cell& a, const Cell& count) {
    Doubt doubt = join(a.doubt, count.doubt);
    if (count.bits >= number.width && !is_undefined(doubt)) {
      doubt |=
          m.faults.undefined(op, lane, Kind::oversized_shift, "a {}-bit number is shifted by {}",
                             {{u32, number.width}, {op.in[1].number, count.bits}});
    }
    const Bits by = count.bits % number.width;
    const Bits bits = code == spv::OpShiftLeftLogical ? a.bits << by
                      : code == spv::OpShiftRightLogical
                          ? a.bits >> by
                          : static_cast<Bits>(number.with_sign(a.bits) >> by);
    Cell cell{bits & number.mask(), doubt};
    if (is_undefined(a.doubt) && count.doubt == 0 && code != spv::OpShiftRightArithmetic) {
      const Bits open = ~a.defined_bits() & number.mask();
      cell.define_bits(~(code == spv::OpShiftLeftLogical ? open << by : open >> by), number.mask());
    }
    return cell;
  });
}

// Gives the field's mask, and adds to the doubt.
Bits field(Machine& m, const Op& op, Lane lane, const Cell& offset, const Cell& count,
           Doubt& doubt) {
  const Bits width = op.result.number.width;
  doubt = join(doubt, join(offset.doubt, count.doubt));
  if (offset.bits <= width && count.bits <= width - offset.bits)
    return count.bits == 0 ? 0 : ~Bits{0} >> (64 - count.bits) << offset.bits;
  doubt = join(doubt, m.faults.undefined(op, lane, Kind::outside_domain,
                                         "a field of {} bits at offset {} does not fit in {} bits",
                                         {{op.in.back().number, count.bits},
                                          {op.in.end()[-2].number, offset.bits},
                                          {u32, width}}));
  return 0;
}

void insert_field(Machine& m, const Op& op) {
  for_each_number<4>(
      m, op,
      [&](Lane lane, const Cell& base, const Cell& given, const Cell& offset, const Cell& count) {
        Doubt of_field = 0;
        const Bits mask = field(m, op, lane, offset, count, of_field);
        const auto merged = [&](Bits old, Bits next) {
          return (old & ~mask) | (next << offset.bits % 64 & mask);
        };
        Cell cell{merged(base.bits, given.bits), join(of_field, join(base.doubt, given.doubt))};
        if (!is_undefined(of_field))
          cell.define_bits(merged(base.defined_bits(), given.defined_bits()),
                           op.result.number.mask());
        return cell;
      });
}

void extract_field(Machine& m, const Op& op) {
  for_each_number<3>(
      m, op, [&](Lane lane, const Cell& base, const Cell& offset, const Cell& count) {
        Doubt doubt = 0;
        const Bits mask = field(m, op, lane, offset, count, doubt);
        doubt =
            join(doubt, (base.defined_bits() & mask) == mask ? base.doubt & undecided : base.doubt);
        Bits bits = (base.bits & mask) >> offset.bits % 64;
        if (op.words[0] == spv::OpBitFieldSExtract && mask != 0) {
          const Number part{Number::Kind::integer, static_cast<std::uint8_t>(count.bits)};
          bits = static_cast<Bits>(part.with_sign(bits));
        }
        return Cell{bits & op.result.number.mask(), doubt};
      });
}

template <class T>
void clamp(Machine& m, const Op& op) {
  const Number number = op.result.number;
  for_each_number<3>(m, op, [&](Lane lane, const Cell& x, const Cell& low, const Cell& high) {
    Doubt doubt = join(x.doubt, join(low.doubt, high.doubt));
    if (read<T>(number, low) > read<T>(number, high)) {
      doubt = join(doubt, m.faults.undefined(op, lane, Kind::outside_domain,
                                             "clamp() has a minimum of {}, over its maximum of {}",
                                             {{number, low.bits}, {number, high.bits}}));
    }
    const T kept =
        std::min(std::max(read<T>(number, x), read<T>(number, low)), read<T>(number, high));
    return Cell{static_cast<Bits>(kept) & number.mask(), doubt};
  });
}

void reverse_bits(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane, const Cell& x) {
    Bits bits = 0;
    for (unsigned i = 0; i < op.result.number.width; ++i) bits = bits << 1U | (x.bits >> i & 1U);
    return Cell{bits, x.doubt};
  });
}

// The result is a struct of the low halves and the high ones.
void with_high_half(Machine& m, const Op& op) {
  const Number number = op.in[0].number;
  const Rows out = m.rows(op.result);
  for (const Lane lane : m.active) {
    for (std::uint32_t i = 0; i < op.in[0].count; ++i) {
      const Cell& a = m.rows(op.in[0])(i, lane);
      const Cell& b = m.rows(op.in[1])(i, lane);
      WideBits full = WideBits{a.bits} * b.bits;
      if (op.words[0] == spv::OpIAddCarry) {
        full = WideBits{a.bits} + b.bits;
      } else if (op.words[0] == spv::OpISubBorrow) {
        full = ((a.bits - b.bits) & number.mask()) | WideBits{a.bits < b.bits} << number.width;
      } else if (op.words[0] == spv::OpSMulExtended) {
        full = static_cast<WideBits>(Wide{number.with_sign(a.bits)} * number.with_sign(b.bits));
      }
      const Doubt doubt = join(a.doubt, b.doubt);
      out(i, lane) = {static_cast<Bits>(full) & number.mask(), doubt};
      out(op.in[0].count + i, lane) = {static_cast<Bits>(full >> number.width) & number.mask(),
                                       doubt};
    }
  }
}

void any_or_all(Machine& m, const Op& op) {
  const Bits deciding = op.words[0] == spv::OpAny ? 1 : 0;
  for_each_number<0>(m, op, [&](Lane lane) {
    Cell result{1 - deciding};
    for (std::uint32_t i = 0; i < op.in[0].count; ++i) {
      const Cell& each = m.rows(op.in[0])(i, lane);
      if (each.bits == deciding && each.doubt == 0) return Cell{deciding};
      result = {each.bits == deciding ? deciding : result.bits, join(result.doubt, each.doubt)};
    }
    return result;
  });
}

void dot_product(Machine& m, const Op& op) {
  const std::uint32_t variant = (op.words[0] - spv::OpSDot) % 3;  // Signed, unsigned or mixed.
  const bool is_packed = op.in[0].count == 1;
  const Number part{Number::Kind::natural, is_packed ? std::uint8_t{8} : op.in[0].number.width};
  const Number number = op.result.number;
  for_each_number<0>(m, op, [&](Lane lane) {
    Doubt doubt = 0;
    const auto factor = [&](std::size_t operand, std::uint32_t i, bool is_signed) -> Wide {
      const Cell& cell = m.rows(op.in[operand])(i, lane);
      const Bits bits = is_packed ? cell.bits >> (8 * i) & part.mask() : cell.bits;
      doubt = join(doubt, cell.doubt);
      return is_signed ? Wide{part.with_sign(bits)} : Wide{bits};
    };
    WideBits sum = 0;
    for (std::uint32_t i = 0; i < (is_packed ? 4 : op.in[0].count); ++i)
      sum += static_cast<WideBits>(factor(0, i, variant != 1)) * factor(1, i, variant == 0);
    if (op.in.size() < 3) return Cell{static_cast<Bits>(sum) & number.mask(), doubt};
    const Cell& start = m.rows(op.in[2])(0, lane);
    const Wide top = variant == 1 ? number.mask() : number.mask() / 2;
    sum += variant == 1 ? Wide{start.bits} : Wide{number.with_sign(start.bits)};
    const Wide total = std::clamp(static_cast<Wide>(sum), variant == 1 ? 0 : -top - 1, top);
    return Cell{static_cast<Bits>(total) & number.mask(), join(doubt, start.doubt)};
  });
}

constexpr auto least = [](auto... each) { return std::min({each...}); };
constexpr auto greatest = [](auto... each) { return std::max({each...}); };
constexpr auto middle = [](auto a, auto b, auto c) {
  return std::max(std::min(a, b), std::min(std::max(a, b), c));
};
constexpr auto highest_bit = [](Bits x) { return Signed{63} - std::countl_zero(x); };

Op::Handler by_number(std::uint32_t code) {
  switch (code) {
    case spv::OpIAdd: return handler<Bits>(std::plus{});
    case spv::OpISub: return handler<Bits>(std::minus{});
    case spv::OpIMul: return apply_with_absorbing<std::multiplies<>, false>;
    case spv::OpSNegate: return handler<Bits, 1>(std::negate{});
    case spv::OpUDiv:
    case spv::OpSDiv:
    case spv::OpUMod:
    case spv::OpSRem:
    case spv::OpSMod: return divide;
    case spv::OpShiftLeftLogical:
    case spv::OpShiftRightLogical:
    case spv::OpShiftRightArithmetic: return shift;
    case spv::OpBitwiseAnd:
    case spv::OpLogicalAnd: return apply_with_absorbing<std::bit_and<>, false>;
    case spv::OpBitwiseOr:
    case spv::OpLogicalOr: return apply_with_absorbing<std::bit_or<>, true>;
    case spv::OpBitwiseXor: return handler<Bits>(std::bit_xor{});
    case spv::OpNot: return handler<Bits, 1>(std::bit_not{});
    case spv::OpLogicalNot: return handler<Bits, 1>(std::logical_not{});
    case spv::OpBitFieldInsert: return insert_field;
    case spv::OpBitFieldSExtract:
    case spv::OpBitFieldUExtract: return extract_field;
    case spv::OpBitReverse: return reverse_bits;
    case spv::OpBitCount: return handler<Bits, 1>([](Bits x) { return std::popcount(x); });
    case spv::OpUConvert: return handler<Bits, 1>(std::identity{});
    case spv::OpSConvert: return handler<Signed, 1>(std::identity{});
    case spv::OpIEqual:
    case spv::OpLogicalEqual:
    case spv::OpPtrEqual: return handler<Bits>(std::equal_to{});
    case spv::OpINotEqual:
    case spv::OpLogicalNotEqual:
    case spv::OpPtrNotEqual: return handler<Bits>(std::not_equal_to{});
    case spv::OpULessThan: return handler<Bits>(std::less{});
    case spv::OpSLessThan: return handler<Signed>(std::less{});
    case spv::OpULessThanEqual: return handler<Bits>(std::less_equal{});
    case spv::OpSLessThanEqual: return handler<Signed>(std::less_equal{});
    case spv::OpUGreaterThan: return handler<Bits>(std::greater{});
    case spv::OpSGreaterThan: return handler<Signed>(std::greater{});
    case spv::OpUGreaterThanEqual: return handler<Bits>(std::greater_equal{});
    case spv::OpSGreaterThanEqual: return handler<Signed>(std::greater_equal{});
    case glsl + GLSLstd450SAbs:
      return handler<Signed, 1>([](Signed x) { return x < 0 ? -static_cast<Bits>(x) : x; });
    case glsl + GLSLstd450SSign:
      return handler<Signed, 1>([](Signed x) { return std::clamp<Signed>(x, -1, 1); });
    case glsl + GLSLstd450UMin: return handler<Bits>(least);
    case glsl + GLSLstd450SMin: return handler<Signed>(least);
    case glsl + GLSLstd450UMax: return handler<Bits>(greatest);
    case glsl + GLSLstd450SMax: return handler<Signed>(greatest);
    case glsl + GLSLstd450UClamp: return clamp<Bits>;
    case glsl + GLSLstd450SClamp: return clamp<Signed>;
    case glsl + GLSLstd450FindILsb:
      return handler<Bits, 1>([](Bits x) { return x == 0 ? -1 : std::countr_zero(x); });
    case glsl + GLSLstd450FindUMsb: return handler<Bits, 1>(highest_bit);
    case glsl + GLSLstd450FindSMsb:
      return handler<Signed, 1>([](Signed x) { return highest_bit(x < 0 ? ~x : x); });
    case trinary + 2: return handler<Bits, 3>(least);
    case trinary + 3: return handler<Signed, 3>(least);
    case trinary + 5: return handler<Bits, 3>(greatest);
    case trinary + 6: return handler<Signed, 3>(greatest);
    case trinary + 8: return handler<Bits, 3>(middle);
    case trinary + 9: return handler<Signed, 3>(middle);
    default: return nullptr;
  }
}

}  // namespace

bool decode_integer(Decoder& d, const Instruction& in) {
  std::uint32_t code = code_of(d.module, in);
  if (code == spv::OpMatrixTimesScalar && !d.shape(in.type).number.is_real()) code = spv::OpIMul;
  // GLSL's `%` takes the dividend's sign here, as in C, although glslang writes it as OpSMod.
  if (code == spv::OpSMod && d.module.is_from_glslang()) code = spv::OpSRem;
  if (const Op::Handler run = by_number(code)) {
    d.emit(in, run, d.operands(in), Op::Role::by_number).words = {code};
  } else if (code >= spv::OpIAddCarry && code <= spv::OpSMulExtended) {
    d.emit(in, with_high_half, d.operands(in), Op::Role::whole).words = {code};
  } else if (code == spv::OpAny || code == spv::OpAll) {
    d.emit(in, any_or_all, d.operands(in), Op::Role::whole).words = {code};
  } else if (code >= spv::OpSDot && code <= spv::OpSUDotAccSat) {
    std::vector operands{d.value(in[0]), d.value(in[1])};
    if (code >= spv::OpSDotAccSat) operands.push_back(d.value(in[2]));
    d.emit(in, dot_product, operands, Op::Role::whole).words = {code};
  } else {
    return false;
  }
  return true;
}

}  // namespace crosskern::reference
