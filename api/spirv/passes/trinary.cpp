// Symptom: only AMD's drivers take SPV_AMD_shader_trinary_minmax.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void expand_trinary_min_max(Module& module) {
  const std::string name = "SPV_AMD_shader_trinary_minmax";
  const Id set = module.import_of(name);
  module.extensions.erase(name);
  if (set == 0) return;
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (in.op != spv::OpExtInst || in[0] != set) return false;
    // Both sets list float, unsigned and signed in that order; this one from 1: min, max, mid.
    const std::uint32_t kind = (in[1] - 1) % 3;
    const std::uint32_t which = (in[1] - 1) / 3;
    const auto min = [&](Id x, Id y) { return b.glsl(GLSLstd450FMin + kind, in.type, {x, y}); };
    const auto max = [&](Id x, Id y) { return b.glsl(GLSLstd450FMax + kind, in.type, {x, y}); };
    Id value = 0;
    if (which == 0) {
      value = min(min(in[2], in[3]), in[4]);
    } else if (which == 1) {
      value = max(max(in[2], in[3]), in[4]);
    } else {
      const Id low = min(in[2], in[3]);
      value = max(low, min(max(in[2], in[3]), in[4]));
    }
    b.define(in.result, spv::OpCopyObject, in.type, {value});
    return true;
  });
  module.imports.erase(set);
}

}  // namespace crosskern::spirv
