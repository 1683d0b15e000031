// Symptom: findMSB(int(-2.0)) is 1, which is the top bit of its magnitude, and not 0.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void find_top_bits_unsigned(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450FindSMsb}) && module.width(module.type_of(in[2])) == 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id inverted =
        m.op(spv::OpBitwiseXor, in[2], m.with(spv::OpShiftRightArithmetic, in[2], 31));
    m.replace(in, b.glsl(GLSLstd450FindUMsb, in.type, {m.bits(inverted)}));
  });
}

}  // namespace crosskern::spirv
