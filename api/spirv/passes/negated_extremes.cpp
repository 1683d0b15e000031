// Symptom: max(a, max(b, -x)) of integers becomes one instruction, which loses the minus sign.
#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::spirv {
namespace {

// Also through `x + 0`, `x * 1` and their kin, which a compiler removes.
std::set<Id> follow_unchanged(const Module& module, const PossibleConstants& constants,
                              const Test& start) {
  const auto may_be_neutral = [&](Id operand) {
    return constants.span(operand).holds(0) || constants.span(operand).holds(1);
  };
  return follow_values(module, start, [&](const Instruction& in) {
    return is_copy(in) || (in.op != spv::OpExtInst && is_arithmetic(in) &&
                           std::ranges::any_of(in.operands, may_be_neutral));
  });
}

bool is_nested(const Module& module, const PossibleConstants& constants, const Test& is_extreme) {
  const std::set<Id> extremes = follow_unchanged(module, constants, is_extreme);
  const auto is_inner = [&](Id operand) { return extremes.contains(operand); };
  return has_instruction(module, [&](const Instruction& in) {
    return is_extreme(in) && std::ranges::any_of(std::span(in.operands).subspan(2), is_inner);
  });
}

std::set<Id> find_negations(const Module& module, const PossibleConstants& constants) {
  const auto may_be_minus_one = [&](Id factor) { return constants.span(factor).holds(-1); };
  const auto results_of = [&](spv::Op one, spv::Op other) {
    return follow_values(module,
                         [=](const Instruction& in) { return in.op == one || in.op == other; });
  };
  const std::set<Id> may_vanish = results_of(spv::OpBitwiseAnd, spv::OpIMul);  // (x & 0) - y
  const std::set<Id> may_cancel = results_of(spv::OpIAdd, spv::OpISub);        // x - (x + y)
  const std::set<Id> complements = results_of(spv::OpNot, spv::OpBitwiseXor);  // ~y + 1
  const auto negates = [&](const Instruction& in) {
    switch (in.op) {
      case spv::OpSNegate: return true;
      case spv::OpISub:
        return constants.span(in[0]).holds(0) || may_vanish.contains(in[0]) ||
               may_cancel.contains(in[1]);
      case spv::OpIAdd: return complements.contains(in[0]) || complements.contains(in[1]);
      case spv::OpNot: return may_cancel.contains(in[0]);  // ~(y - 1)
      case spv::OpIMul:
      case spv::OpSDiv: return std::ranges::any_of(in.operands, may_be_minus_one);
      // A compiler's own true may be -1, so that uint(flag) is a negation.
      case spv::OpSelect: return module.find(in[1]) != nullptr && module.find(in[2]) != nullptr;
      default: return false;
    }
  };
  return follow_unchanged(module, constants, negates);
}

}  // namespace

void hide_negated_extremes(Module& module) {
  const auto is_either = [&](const Instruction& in, std::uint32_t with_sign,
                             std::uint32_t without) {
    return is_glsl(module, in, {with_sign, without, GLSLstd450SClamp, GLSLstd450UClamp}) &&
           module.width(in.type) == 32;
  };
  const Test is_min = [&](const Instruction& in) {
    return is_either(in, GLSLstd450SMin, GLSLstd450UMin);
  };
  const Test is_max = [&](const Instruction& in) {
    return is_either(in, GLSLstd450SMax, GLSLstd450UMax);
  };
  if (!has_instruction(module, is_min) && !has_instruction(module, is_max)) return;
  const PossibleConstants constants(module);
  const bool nests_min = is_nested(module, constants, is_min);
  const bool nests_max = is_nested(module, constants, is_max);
  if (!nests_min && !nests_max) return;
  const auto wanted = [&](const Instruction& in) {
    return (nests_min && is_min(in)) || (nests_max && is_max(in));
  };
  conceal_operands(module, wanted, find_negations(module, constants));
}

}  // namespace crosskern::spirv
