// Symptoms: a compiler moves a minus sign across an unsigned division. And the negative of the
// least 8- or 16-bit integer is itself, but a compiler that widens it first makes it positive.
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void subtract_from_zero(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpSNegate && in.op != spv::OpISub) return false;
    // Any component of a minuend may turn out to be zero.
    const Instruction& number = module.scalar_type(in.type);
    return number.op == spv::OpTypeInt &&
           (in.op == spv::OpSNegate || (number[0] < 32 && module.find(in[1]) == nullptr));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id taken = m.bits(in.operands.back());
    const Id from = in.op == spv::OpISub ? m.bits(in[0]) : module.splat(m.type(taken), 0);
    m.replace(in, b.cast(in.type,
                         m.op(spv::OpISub, m.width(taken) < 32 ? conceal(m, from) : from, taken)));
    module.undecorate(in.result, spv::DecorationNoSignedWrap);
  });
}

}  // namespace crosskern::spirv
