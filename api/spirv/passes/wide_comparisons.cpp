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
  const std::set<Id> merged =
      follow_values(module, is_merged, [](const Instruction&) { return true; });
  const auto wanted = [&](const Instruction& in) {
    return compares(in) && (merged.contains(in[0]) || merged.contains(in[1]));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    // Not conceal(), whose own zero is widened.
    const auto hide = [&](Id value) {
      const Id zero = b.op(spv::OpNot, m.type(value), {b.opaque(module.splat(m.type(value), -1))});
      return m.op(spv::OpBitwiseXor, value, zero);
    };
    b.define(in.result, in.op, in.type,
             {merged.contains(in[0]) ? hide(in[0]) : in[0],
              merged.contains(in[1]) ? hide(in[1]) : in[1]});
  });
}

}  // namespace crosskern::spirv
