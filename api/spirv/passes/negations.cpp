// Symptoms: a compiler moves a minus sign across an unsigned division. And the negative of the
// least 8- or 16-bit integer is itself, but a compiler that widens it first makes it positive.
#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void subtract_from_zero(Module& module) {
  const auto wanted = [](const Instruction& in) { return in.op == spv::OpSNegate; };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const std::uint32_t width = module.scalar_type(in.type)[0];
    const Id type = module.integers_like(in.type, width, false);
    const Id zero = module.splat(type, 0);
    const Id negated =
        b.op(spv::OpISub, type, {width < 32 ? b.opaque(zero) : zero, b.cast(type, in[0])});
    b.define(in.result, spv::OpCopyObject, in.type, {b.cast(in.type, negated)});
    module.undecorate(in.result, spv::DecorationNoSignedWrap);
  });
}

}  // namespace crosskern::spirv
