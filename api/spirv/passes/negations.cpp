// Symptoms: a compiler moves a minus sign across an unsigned division. And the negative of the
// least 8- or 16-bit integer is itself, but a compiler that widens it first makes it positive.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// The constant zeros, and the vectors that code makes of them, as glslang does for `0 - vector`.
std::set<Id> find_zeros(const Module& module) {
  std::set<Id> zeros;
  const auto look_at = [&](const Instruction& in) {
    const bool is_composite =
        in.op == spv::OpConstantComposite || in.op == spv::OpCompositeConstruct;
    const auto is_zero = [&](Id part) { return zeros.contains(part); };
    if (in.op == spv::OpConstantNull ||
        (in.op == spv::OpConstant && module.integer(in.result) == 0) ||
        (is_composite && std::ranges::all_of(in.operands, is_zero)))
      zeros.insert(in.result);
  };
  std::ranges::for_each(module.globals(), look_at);
  module.for_each_instruction(look_at);
  return zeros;
}

}  // namespace

void subtract_from_zero(Module& module) {
  const std::set<Id> zeros = find_zeros(module);
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpSNegate && in.op != spv::OpISub) return false;
    const Instruction& number = module.scalar_type(in.type);
    return number.op == spv::OpTypeInt &&
           (in.op == spv::OpSNegate || (number[0] < 32 && zeros.contains(in[0])));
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
