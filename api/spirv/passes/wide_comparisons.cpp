// Symptom: a compiler merges a signed comparison of 64-bit integers with the doubling or the
// widening before it, as it may an unsigned one.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void hide_wide_comparisons(Module& module) {
  const auto compares = [&](const Instruction& in) {
    return (in.op == spv::OpSLessThan || in.op == spv::OpSLessThanEqual ||
            in.op == spv::OpSGreaterThan || in.op == spv::OpSGreaterThanEqual) &&
           module.width(module.type_of(in[0])) == 64;
  };
  const auto is_merged = [](const Instruction& in) {
    return in.op == spv::OpIAdd || in.op == spv::OpIMul || in.op == spv::OpShiftLeftLogical ||
           in.op == spv::OpSConvert || in.op == spv::OpUConvert;
  };
  if (!module.capabilities.contains(spv::CapabilityInt64)) return;
  conceal_operands(module, compares,
                   follow_values(module, is_merged, [](const Instruction&) { return true; }));
}

}  // namespace crosskern::spirv
