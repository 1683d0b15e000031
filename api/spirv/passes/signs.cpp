// Symptom: a compiler takes sign(x) for the difference of two comparisons, merges that with a
// conversion, and then fails.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void spell_out_signs(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450FSign, GLSLstd450SSign});
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id zero = module.splat(in.type, 0);
    if (in[1] == GLSLstd450SSign) {
      const Id one = module.splat(in.type, 1);
      return m.replace(
          in, b.glsl(GLSLstd450SClamp, in.type, {in[2], m.op(spv::OpISub, zero, one), one}));
    }
    // The compiler finds sign() again in selections between constants that it knows.
    constexpr std::int64_t one_as_half = 0x3c00;
    const Id one = conceal(
        m, is_narrow(module, in.type) ? module.splat(in.type, one_as_half) : m.real(in.type, 1));
    const Id rest = m.select(m.test(spv::OpFOrdLessThan, in[2], zero),
                             b.op(spv::OpFNegate, in.type, {one}), zero);
    m.replace(in, m.select(m.test(spv::OpFOrdGreaterThan, in[2], zero), one, rest));
  });
}

}  // namespace crosskern::spirv
