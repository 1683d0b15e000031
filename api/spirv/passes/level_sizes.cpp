// Symptom: textureSize gives every lane the size of the level that the first lane asks for.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/math.hpp"
#include "spirv/passes/subgroups.hpp"

namespace crosskern::spirv {

void derive_level_sizes(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpImageQuerySizeLod && !module.integer(in[1]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const bool has_layers = module[module.type_of(in[0])][3] != 0;
    Words sides = m.components(b.op(in.op, in.type, {in[0], module.splat(m.type(in[1]), 0)}));
    for (Id& side : std::span(sides).first(sides.size() - (has_layers ? 1 : 0))) {
      side = m.glsl(GLSLstd450UMax,
                    {m.op(spv::OpShiftRightLogical, side, in[1]), module.splat(m.type(side), 1)});
    }
    m.replace(in, m.compose(sides));
  });
}

}  // namespace crosskern::spirv
