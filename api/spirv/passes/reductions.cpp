// Symptom: a compiler keeps the condition of its instruction for reductions in a register that all
// lanes share, but the instruction reads a lane's own of that number. So it may be skipped. In a
// branch that lanes seem to take apart, no such register is used.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void branch_around_reductions(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op < spv::OpGroupNonUniformIAdd || in.op > spv::OpGroupNonUniformBitwiseXor ||
        in.op == spv::OpGroupNonUniformIMul || is_real(module, in.type)) {
      return false;
    }
    constexpr std::int64_t all_lanes = 32;
    return in[1] == spv::GroupOperationReduce || (in[1] == spv::GroupOperationClusteredReduce &&
                                                  module.integer(in[3]).value_or(0) >= all_lanes);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id lane = b.built_in(spv::BuiltInSubgroupLocalInvocationId, 1);
    const Id zero = m.op(spv::OpBitwiseAnd, lane, conceal(m, module.uint_constant(0)));
    b.when(
        m.test_with(spv::OpIEqual, zero, 0), [&] { return b.op(in.op, in.type, in.operands); },
        in.result);
  });
}

}  // namespace crosskern::spirv
