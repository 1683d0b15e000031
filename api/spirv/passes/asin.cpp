// Symptom: asin is a polynomial whose error is too large for a small result.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void expand_asin(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450Asin}) && !is_narrow(module, in.type);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id one = m.real(in.type, 1);
    const Id square =
        m.op(spv::OpFMul, m.op(spv::OpFSub, one, in[2]), m.op(spv::OpFAdd, one, in[2]));
    m.replace(in, m.glsl(GLSLstd450Atan2, {in[2], m.glsl(GLSLstd450Sqrt, {square})}));
  });
}

}  // namespace crosskern::spirv
