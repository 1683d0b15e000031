// Symptom: a compiler takes the abs() of a 32-bit integer for never negative, although that of the
// least one is, and so decides a comparison with zero beforehand, or converts it as a signed
// number.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::spirv {
namespace {

bool gives_integers(const Module& module, const Instruction& in) {
  return in.type != 0 && module.scalar_type(in.type).op == spv::OpTypeInt;
}

bool tests_order(const Instruction& in) {
  return (in.op >= spv::OpUGreaterThan && in.op <= spv::OpSLessThanEqual) ||
         (in.op >= spv::OpFOrdLessThan && in.op <= spv::OpFUnordGreaterThanEqual);
}

}  // namespace

void hide_magnitudes(Module& module) {
  const auto is_magnitude = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450SAbs}) && module.width(in.type) == 32;
  };
  const std::set<Id> magnitudes = follow_values(module, is_magnitude, [&](const Instruction& in) {
    return is_copy(in) || gives_integers(module, in) || in.op == spv::OpConvertSToF;
  });
  if (magnitudes.empty()) return;
  const PossibleConstants constants(module);
  // These may turn out to be zero, as `x & 0` does.
  const std::set<Id> computed = follow_values(module, [&](const Instruction& in) {
    return is_arithmetic(in) && gives_integers(module, in);
  });
  // A limit seldom changes in a loop, so it is cheaper to hide than the magnitude.
  const auto is_limit = [&](const Instruction& in, std::size_t at) {
    const Id type = module.type_of(in[at]);
    return magnitudes.contains(in[1 - at]) &&
           (!is_real(module, type) || is_hidable_float(module, type)) &&
           (computed.contains(in[at]) || constants.span(in[at]).least <= 0);
  };
  const auto wanted = [&](const Instruction& in) {
    return tests_order(in) && (is_limit(in, 0) || is_limit(in, 1));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    Words operands = in.operands;
    for (const std::size_t at : {0U, 1U}) {
      if (is_limit(in, at)) operands[at] = conceal(m, in[at]);
    }
    b.define(in.result, in.op, in.type, operands);
  });
  module.renew_ids();
  const auto needs_sign = [&](const Instruction& in) {
    return in.op == spv::OpConvertUToF || is_glsl(module, in, {GLSLstd450SSign});
  };
  conceal_operands(module, needs_sign, magnitudes);
}

}  // namespace crosskern::spirv
