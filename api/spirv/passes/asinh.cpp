// Symptom: asinh loses a large negative argument to cancellation.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void fold_asinh(Module& module) {
  const auto wanted = [&](const Instruction& in) { return is_glsl(module, in, {GLSLstd450Asinh}); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id magnitude =
        b.glsl(GLSLstd450Asinh, in.type, {b.glsl(GLSLstd450FAbs, in.type, {in[2]})});
    b.define(in.result, spv::OpFMul, in.type,
             {b.glsl(GLSLstd450FSign, in.type, {in[2]}), magnitude});
  });
}

}  // namespace crosskern::spirv
