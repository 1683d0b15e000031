// Symptom: a compiler never ends on a shader that divides 64-bit integers by a variable.
#include "spirv/passes/passes.hpp"
#include "spirv/passes/wide_words.hpp"

namespace crosskern::spirv {
namespace {

// Each step estimates the quotient of what is left in floats, and takes that many divisors away.
// The roundings of a step come to less than 2^-19, so with that margin the estimate is never too
// large, and misses by less than 1 plus 2^-18 of itself. Four steps thus leave less than two
// divisors. The drivers that need this have faults in their own 64-bit conversions too.
Id divide(Math& m, Id dividend, Id divisor) {
  constexpr int steps = 4;
  const Id size = estimate_by_words(m, divisor);
  const Id reciprocal = m.op(spv::OpFDiv, m.real(m.type(size), 1 - 0x1p-19), size);
  Id quotient = m.module.splat(m.type(dividend), 0);
  Id rest = dividend;
  for (int step = 0; step < steps; ++step) {
    const Id more = truncate_by_words(m, m.op(spv::OpFMul, estimate_by_words(m, rest), reciprocal));
    quotient = m.op(spv::OpIAdd, quotient, more);
    rest = m.op(spv::OpISub, rest, m.op(spv::OpIMul, more, divisor));
  }
  const Id is_done = m.test(spv::OpULessThan, rest, divisor);
  return m.select(is_done, quotient, m.with(spv::OpIAdd, quotient, 1));
}

}  // namespace

void expand_wide_divisions(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpUDiv && in.op != spv::OpSDiv && in.op != spv::OpUMod) return false;
    const Instruction& number = module.scalar_type(in.type);
    return number.op == spv::OpTypeInt && number[0] == 64 &&
           module.find(in[1]) == nullptr;  // A division by a constant becomes other operations.
  };
  Routines routines;
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const auto one_result = [&](Id x, Id y) {
      const auto quotient = [&](Id dividend, Id divisor) {
        return routines.call(
            m, "wide_quotient", {dividend, divisor},
            [](Math& inside, const Words& p) { return divide(inside, p[0], p[1]); });
      };
      if (in.op == spv::OpUDiv) return quotient(x, y);
      if (in.op == spv::OpUMod) return m.op(spv::OpISub, x, m.op(spv::OpIMul, quotient(x, y), y));
      const Id x_sign = sign_bits(m, x);
      const Id y_sign = sign_bits(m, y);
      const Id x_size = with_sign(m, x, x_sign);
      const Id size = quotient(x_size, with_sign(m, y, y_sign));
      return with_sign(m, size, m.op(spv::OpBitwiseXor, x_sign, y_sign));
    };
    Words parts = m.components(m.bits(in[0]));
    const Words divisors = m.components(m.bits(in[1]));
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = one_result(parts[i], divisors[i]);
    m.replace(in, b.cast(in.type, m.compose(parts)));
  });
  routines.add_to(module);
}

}  // namespace crosskern::spirv
