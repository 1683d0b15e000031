// Symptom: asinh loses a large negative argument to cancellation.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void fold_asinh(Module& module) {
  const Id glsl = module.import_of("GLSL.std.450");
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpExtInst && in[0] == glsl && in[1] == GLSLstd450Asinh;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id magnitude =
        b.glsl(GLSLstd450Asinh, in.type, {b.glsl(GLSLstd450FAbs, in.type, {in[2]})});
    b.define(in.result, spv::OpFMul, in.type,
             {b.glsl(GLSLstd450FSign, in.type, {in[2]}), magnitude});
  });
}

}  // namespace crosskern::spirv
