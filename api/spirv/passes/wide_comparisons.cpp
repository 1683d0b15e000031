// Symptom: a compiler merges a signed comparison of 64-bit integers with the widening before it, as
// it may an unsigned one.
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
  // Not conceal(), whose own zero is widened.
  const auto hide = [](Math& m, Id value) {
    const Id type = m.type(value);
    return m.op(spv::OpBitwiseXor, value,
                m.b.op(spv::OpNot, type, {m.b.opaque(m.module.splat(type, -1))}));
  };
  conceal_operands(module, compares,
                   follow_values(module, is_merged, [](const Instruction&) { return true; }), hide);
}

}  // namespace crosskern::spirv
