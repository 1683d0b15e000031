// Operations on floats that work number by number.
#include <spirv/unified1/GLSL.std.450.h>

#include "backend_reference/machine/machine.hpp"
#include "backend_reference/numbers/functions.hpp"
#include "backend_reference/program/decoder.hpp"

namespace crosskern::reference {
namespace {

using Unary = Real (*)(const Real&);
using Binary = Real (*)(const Real&, const Real&);
using Ternary = Real (*)(const Real&, const Real&, const Real&);

template <std::size_t Operands, auto F>
void apply(Machine& m, const Op& op) {
  for_each_number<Operands>(
      m, op, [&](Lane, const auto&... cells) { return F(Real(cells, *op.rules)...).cell(); });
}

template <Unary F>
constexpr Op::Handler unary = apply<1, F>;
template <Binary F>
constexpr Op::Handler binary = apply<2, F>;
template <Ternary F>
constexpr Op::Handler ternary = apply<3, F>;

/// Where GLSL leaves a function's result undefined.
struct Domain {
  bool (*excludes)(double, double, double);
  const char* pattern;
};

std::optional<Domain> domain_of(std::uint32_t code) {
  const auto is_negative = [](double x, double, double) { return x < 0; };
  const auto is_not_positive = [](double x, double, double) { return x <= 0; };
  const auto is_over_one = [](double x, double, double) { return std::abs(x) > 1; };
  switch (code) {
    case spv::OpFRem:
    case spv::OpFMod:
      return {{[](double, double y, double) { return y == 0; }, "mod({}, {}) is undefined"}};
    case glsl + GLSLstd450Sqrt: return {{is_negative, "sqrt({}) is undefined"}};
    case glsl + GLSLstd450InverseSqrt: return {{is_not_positive, "inversesqrt({}) is undefined"}};
    case glsl + GLSLstd450Log: return {{is_not_positive, "log({}) is undefined"}};
    case glsl + GLSLstd450Log2: return {{is_not_positive, "log2({}) is undefined"}};
    case glsl + GLSLstd450Asin: return {{is_over_one, "asin({}) is undefined"}};
    case glsl + GLSLstd450Acos: return {{is_over_one, "acos({}) is undefined"}};
    case glsl + GLSLstd450Acosh:
      return {{[](double x, double, double) { return x < 1; }, "acosh({}) is undefined"}};
    case glsl + GLSLstd450Atanh:
      return {
          {[](double x, double, double) { return std::abs(x) >= 1; }, "atanh({}) is undefined"}};
    case glsl + GLSLstd450Atan2:
      return {{[](double y, double x, double) { return y == 0 && x == 0; },
               "atan({}, {}) is undefined"}};
    case glsl + GLSLstd450Pow:
      return {{[](double x, double y, double) { return x < 0 || (x == 0 && y <= 0); },
               "pow({}, {}) is undefined"}};
    case glsl + GLSLstd450FClamp:
    case glsl + GLSLstd450NClamp:
      return {{[](double, double low, double high) { return low > high; },
               "clamp({}, {}, {}) is undefined, as its minimum is over its maximum"}};
    case glsl + GLSLstd450SmoothStep:
      return {{[](double low, double high, double) { return low >= high; },
               "smoothstep({}, {}, {}) is undefined, as its edges are not in order"}};
    default: return std::nullopt;
  }
}

void check_domain(Machine& m, const Op& op) {
  const Domain domain = *domain_of(op.words[0]);
  const Number number = op.result.number;
  for (const Lane lane : m.active) {
    for (std::uint32_t i = 0; i < op.result.count; ++i) {
      std::array<std::uint64_t, 3> bits{};
      Doubt given = 0;
      for (std::size_t k = 0; k < op.in.size(); ++k) {
        bits[k] = m.rows(op.in[k])(i, lane).bits;
        given = join(given, m.rows(op.in[k])(i, lane).doubt);
      }
      const auto value = [&](std::size_t k) { return to_double(bits[k], number); };
      if (is_undefined(given) || !domain.excludes(value(0), value(1), value(2))) continue;
      m.rows(op.result)(i, lane).doubt |=
          m.faults.undefined(op, lane, Finding::Kind::outside_domain, domain.pattern,
                             {{number, bits[0]}, {number, bits[1]}, {number, bits[2]}});
    }
  }
}

template <Op::Handler Run>
void within_domain(Machine& m, const Op& op) {
  Run(m, op);
  check_domain(m, op);
}

Real negate(const Real& x) { return -x; }
Real add(const Real& a, const Real& b) { return a + b; }
Real subtract(const Real& a, const Real& b) { return a - b; }
Real multiply(const Real& a, const Real& b) { return a * b; }
Real divide(const Real& a, const Real& b) { return a / b; }
Real ceil(const Real& x) { return stepwise(x, std::ceil); }
Real round_even(const Real& x) { return stepwise(x, std::nearbyint); }
Real clamp(const Real& x, const Real& low, const Real& high) { return min(max(x, low), high); }
Real least(const Real& a, const Real& b, const Real& c) { return min(min(a, b), c); }
Real greatest(const Real& a, const Real& b, const Real& c) { return max(max(a, b), c); }
Real middle(const Real& a, const Real& b, const Real& c) {
  return max(min(a, b), min(max(a, b), c));
}

// A half may go either way.
Real round_any_way(const Real& x) {
  return either(round_even(x),
                either(stepwise(x, [](double each) { return std::floor(each + 0.5); }),
                       stepwise(x, [](double each) { return std::ceil(each - 0.5); })));
}

Real sign(const Real& x) {
  return stepwise(x, [](double each) { return each > 0 ? 1 : each < 0 ? -1 : each; });
}

Real step(const Real& edge, const Real& x) {
  return choose(less(x, edge), Real(0, *x.rules), Real(1, *x.rules));
}

Real quantize(const Real& x) {
  static const Rules half = [] {
    Rules rules = Rules::of(f16);
    rules.flushes = true;
    return rules;
  }();
  return convert(convert(x, half), *x.rules);
}

void compare(Machine& m, const Op& op) {
  // The opcodes come in pairs, ordered and unordered: ==, !=, <, >, <= and >=.
  const std::uint32_t relation = (op.words[0] - spv::OpFOrdEqual) / 2;
  const bool if_unordered = (op.words[0] - spv::OpFOrdEqual) % 2 != 0;
  for_each_number<2>(m, op, [&](Lane, const Cell& first, const Cell& second) {
    const Real a(first, *op.rules);
    const Real b(second, *op.rules);
    Truth truth = relation < 2                     ? equal(a, b)
                  : relation == 2 || relation == 5 ? less(a, b)
                                                   : less(b, a);
    if (relation == 1 || relation > 3) truth.value = !truth.value;
    if (std::isunordered(a.value, b.value)) truth.value = if_unordered;
    return Cell{truth.value, truth.doubt};
  });
}

// A driver may assume that there is no such number.
void classify(Machine& m, const Op& op) {
  for_each_number<1>(m, op, [&](Lane, const Cell& cell) {
    const double x = to_double(cell.bits, op.rules->number);
    const bool is = op.words[0] == spv::OpIsNan ? std::isnan(x) : std::isinf(x);
    return Cell{is, cell.doubt | (is ? by_range : 0)};
  });
}

void scale(Machine& m, const Op& op) {
  for_each_number<2>(m, op, [&](Lane, const Cell& x, const Cell& exponent) {
    const Real result = ldexp(Real(x, *op.rules), op.in[1].number.with_sign(exponent.bits));
    return with_doubt(result, exponent.doubt).cell();
  });
}

// modf() and frexp(), whose results are structs of two halves.
void split(Machine& m, const Op& op) {
  const Rows out = m.rows(op.result);
  const std::uint32_t count = op.in[0].count;
  for (const Lane lane : m.active) {
    for (std::uint32_t i = 0; i < count; ++i) {
      const Real x(m.rows(op.in[0])(i, lane), *op.rules);
      if (op.words[0] != 0) {
        const Real whole = trunc(x);
        double ignored = 0;
        out(i, lane) = inherit(std::modf(x.value, &ignored), x - whole).cell();
        out(count + i, lane) = whole.cell();
        continue;
      }
      int exponent = 0;
      std::frexp(std::isfinite(x.value) ? x.value : 0, &exponent);
      const bool is_certain = std::isfinite(x.value) && std::ilogb(x.low) == std::ilogb(x.high);
      const Doubt doubt = x.doubt | (is_certain ? 0 : by_range);
      const Real fraction = bounded(std::ldexp(x.value, -exponent), std::ldexp(x.low, -exponent),
                                    std::ldexp(x.high, -exponent), 0, doubt, *op.rules);
      out(i, lane) = fraction.cell();
      out(count + i, lane) = {static_cast<std::uint64_t>(exponent) &
                                  Number{{}, static_cast<std::uint8_t>(op.words[1])}.mask(),
                              doubt};
    }
  }
}

// The older forms of the two store their second half through a pointer.
void decode_split(Decoder& d, const Instruction& in, std::uint32_t code) {
  const bool is_modf = code == glsl + GLSLstd450Modf || code == glsl + GLSLstd450ModfStruct;
  const Value x = d.value(in[2]);
  const bool has_pointer = in.operands.size() > 3;
  const Number second =
      has_pointer ? d.pointer(in[3]).layout->number : d.shape(in.type).parts[1].layout->number;
  const Value both = d.reserve({.number = x.number, .cells = 2 * x.count});
  Op& op = d.emit_into(in, split, both, {x});
  op.role = Op::Role::whole;
  op.rules = d.rules(in, x.number);
  op.words = {is_modf ? 1U : 0U, second.width};
  if (has_pointer) emit_store(d, in, in[3], both.part(x.count, x.count));
  d.emit(in, concatenate, {has_pointer ? both.part(0, x.count) : both}, Op::Role::other);
}

Op::Handler handler_for(std::uint32_t code) {
  if (code >= spv::OpFOrdEqual && code <= spv::OpFUnordGreaterThanEqual) return compare;
  switch (code) {
    case spv::OpFNegate: return unary<negate>;
    case spv::OpFAdd: return binary<add>;
    case spv::OpFSub: return binary<subtract>;
    case spv::OpFMul:
    case spv::OpVectorTimesScalar:
    case spv::OpMatrixTimesScalar: return binary<multiply>;
    case spv::OpFDiv: return binary<divide>;
    case spv::OpFRem: return within_domain<binary<remainder>>;
    case spv::OpFMod: return within_domain<binary<modulo>>;
    case spv::OpQuantizeToF16: return unary<quantize>;
    case spv::OpIsNan:
    case spv::OpIsInf: return classify;
    case glsl + GLSLstd450Round: return unary<round_any_way>;
    case glsl + GLSLstd450RoundEven: return unary<round_even>;
    case glsl + GLSLstd450Trunc: return unary<trunc>;
    case glsl + GLSLstd450FAbs: return unary<abs>;
    case glsl + GLSLstd450FSign: return unary<sign>;
    case glsl + GLSLstd450Floor: return unary<floor>;
    case glsl + GLSLstd450Ceil: return unary<ceil>;
    case glsl + GLSLstd450Fract: return unary<fract>;
    case glsl + GLSLstd450Radians: return unary<radians>;
    case glsl + GLSLstd450Degrees: return unary<degrees>;
    case glsl + GLSLstd450Sin: return unary<sin>;
    case glsl + GLSLstd450Cos: return unary<cos>;
    case glsl + GLSLstd450Tan: return unary<tan>;
    case glsl + GLSLstd450Asin: return within_domain<unary<asin>>;
    case glsl + GLSLstd450Acos: return within_domain<unary<acos>>;
    case glsl + GLSLstd450Atan: return unary<atan>;
    case glsl + GLSLstd450Sinh: return unary<sinh>;
    case glsl + GLSLstd450Cosh: return unary<cosh>;
    case glsl + GLSLstd450Tanh: return unary<tanh>;
    case glsl + GLSLstd450Asinh: return unary<asinh>;
    case glsl + GLSLstd450Acosh: return within_domain<unary<acosh>>;
    case glsl + GLSLstd450Atanh: return within_domain<unary<atanh>>;
    case glsl + GLSLstd450Atan2: return within_domain<binary<atan2>>;
    case glsl + GLSLstd450Pow: return within_domain<binary<pow>>;
    case glsl + GLSLstd450Exp: return unary<exp>;
    case glsl + GLSLstd450Exp2: return unary<exp2>;
    case glsl + GLSLstd450Log: return within_domain<unary<log>>;
    case glsl + GLSLstd450Log2: return within_domain<unary<log2>>;
    case glsl + GLSLstd450Sqrt: return within_domain<unary<sqrt>>;
    case glsl + GLSLstd450InverseSqrt: return within_domain<unary<inverse_sqrt>>;
    case glsl + GLSLstd450FMin:
    case glsl + GLSLstd450NMin: return binary<min>;
    case glsl + GLSLstd450FMax:
    case glsl + GLSLstd450NMax: return binary<max>;
    case glsl + GLSLstd450FClamp:
    case glsl + GLSLstd450NClamp: return within_domain<ternary<clamp>>;
    case glsl + GLSLstd450FMix: return ternary<mix>;
    case glsl + GLSLstd450Step: return binary<step>;
    case glsl + GLSLstd450SmoothStep: return within_domain<ternary<smoothstep>>;
    case glsl + GLSLstd450Fma: return ternary<fma>;
    case glsl + GLSLstd450Ldexp: return scale;
    case trinary + 1: return ternary<least>;
    case trinary + 4: return ternary<greatest>;
    case trinary + 7: return ternary<middle>;
    default: return nullptr;
  }
}

}  // namespace

bool decode_float(Decoder& d, const Instruction& in) {
  const std::uint32_t code = code_of(d.module, in);
  if (code == glsl + GLSLstd450Modf || code == glsl + GLSLstd450ModfStruct ||
      code == glsl + GLSLstd450Frexp || code == glsl + GLSLstd450FrexpStruct) {
    decode_split(d, in, code);
    return true;
  }
  const Op::Handler run = handler_for(code);
  if (run == nullptr) return false;
  Op& op = d.emit(in, run, d.operands(in), Op::Role::by_number);
  op.rules = d.rules(in, op.in[0].number);
  op.words = {code};
  op.cost *= in.op == spv::OpExtInst ? 8 : 3;
  return true;
}

}  // namespace crosskern::reference
