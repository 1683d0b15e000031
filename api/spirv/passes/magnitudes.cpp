// Symptoms: a compiler treats the abs() of a 32-bit integer like that of a float. It takes
// abs(x * y) for abs(x) * abs(y), although the product wraps, and abs(x) for never negative,
// although that of the least integer is. And abs(x) * -1 can lose the abs().
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::spirv {
namespace {

bool is_magnitude(const Module& module, const Instruction& in) {
  return is_glsl(module, in, {GLSLstd450SAbs}) && module.width(in.type) == 32;
}

bool passes_integers(const Module& module, const Instruction& in) {
  return is_copy(in) || (in.type != 0 && module.scalar_type(in.type).op == spv::OpTypeInt);
}

// Also what is left of `x * y + 0` and its kin, once they are simplified.
std::set<Id> find_products(const Module& module, const PossibleConstants& constants) {
  const auto multiplies = [](const Instruction& in) {
    return in.op == spv::OpIMul || in.op == spv::OpShiftLeftLogical;
  };
  const auto may_vanish = [&](const Instruction& in) {
    const bool is_sum = in.op == spv::OpIAdd || in.op == spv::OpISub;
    if (!is_sum) return passes_integers(module, in);
    return constants.span(in[0]).holds(0) || constants.span(in[1]).holds(0);
  };
  return follow_values(module, multiplies, may_vanish);
}

// What a magnitude is compared with, if that may turn out to be zero or less, as `x & 0` does. It
// seldom changes in a loop, so it is cheaper to hide than the magnitude.
void hide_limits(Module& module, const std::set<Id>& magnitudes,
                 const PossibleConstants& constants) {
  const std::set<Id> computed = follow_values(module, [&](const Instruction& in) {
    return is_arithmetic(in) && passes_integers(module, in);
  });
  const auto is_limit = [&](const Instruction& in, std::size_t at) {
    const Id type = module.type_of(in[at]);
    return magnitudes.contains(in[1 - at]) &&
           (!is_real(module, type) || is_hidable_float(module, type)) &&
           (computed.contains(in[at]) || constants.span(in[at]).least <= 0);
  };
  const auto wanted = [&](const Instruction& in) {
    const bool compares = (in.op >= spv::OpUGreaterThan && in.op <= spv::OpSLessThanEqual) ||
                          (in.op >= spv::OpFOrdLessThan && in.op <= spv::OpFUnordGreaterThanEqual);
    return compares && (is_limit(in, 0) || is_limit(in, 1));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    Words operands = in.operands;
    for (const std::size_t at : {0U, 1U}) {
      if (is_limit(in, at)) operands[at] = conceal(m, in[at]);
    }
    b.define(in.result, in.op, in.type, operands);
  });
}

}  // namespace

void hide_magnitudes(Module& module) {
  const Test starts = [&](const Instruction& in) { return is_magnitude(module, in); };
  const std::set<Id> magnitudes = follow_values(module, starts, [&](const Instruction& in) {
    return passes_integers(module, in) || in.op == spv::OpConvertSToF;
  });
  if (magnitudes.empty()) return;
  const PossibleConstants constants(module);
  const std::set<Id> products = find_products(module, constants);
  const auto may_negate = [&](Id magnitude, Id other) {
    return magnitudes.contains(magnitude) && constants.span(other).holds(-1);
  };
  const auto needs_sign = [&](const Instruction& in) {
    if (in.op == spv::OpIMul || in.op == spv::OpSDiv)
      return may_negate(in[0], in[1]) || may_negate(in[1], in[0]);
    return in.op == spv::OpConvertUToF || is_glsl(module, in, {GLSLstd450SSign});
  };
  hide_limits(module, magnitudes, constants);
  module.renew_ids();
  conceal_operands(module, needs_sign, magnitudes);
  module.renew_ids();
  conceal_operands(module, starts, products);
}

}  // namespace crosskern::spirv
