// Symptoms: a compiler moves a minus sign across an unsigned division. And the negative of the
// least 8- or 16-bit integer is itself, but a compiler that widens it first makes it positive.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

bool is_zero(const Module& module, Id id) {
  const Instruction* constant = module.find(id);
  if (constant == nullptr) return false;
  if (constant->op != spv::OpConstantComposite)
    return constant->op == spv::OpConstantNull || module.integer(id) == 0;
  return std::ranges::all_of(constant->operands, [&](Id part) { return is_zero(module, part); });
}

}  // namespace

void subtract_from_zero(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpSNegate && in.op != spv::OpISub) return false;
    const Instruction& number = module.scalar_type(in.type);
    return number.op == spv::OpTypeInt &&
           (in.op == spv::OpSNegate || (number[0] < 32 && is_zero(module, in[0])));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const std::uint32_t width = module.scalar_type(in.type)[0];
    const Id type = module.integers_like(in.type, width, false);
    const Id zero = module.splat(type, 0);
    const Id negated = b.op(spv::OpISub, type,
                            {width < 32 ? b.opaque(zero) : zero, b.cast(type, in.operands.back())});
    b.define(in.result, spv::OpCopyObject, in.type, {b.cast(in.type, negated)});
    module.undecorate(in.result, spv::DecorationNoSignedWrap);
  });
}

}  // namespace crosskern::spirv
