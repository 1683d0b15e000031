// Symptom: a compiler that merges nested minima and maxima crashes on 64-bit integers.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {

void select_wide_extremes(Module& module) {
  const Id glsl = module.import_of("GLSL.std.450");
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpExtInst || in[0] != glsl || in[1] < GLSLstd450FMin ||
        in[1] > GLSLstd450SClamp)
      return false;
    const Instruction& scalar = module.scalar_type(in.type);
    return scalar.op == spv::OpTypeInt && scalar[0] == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    // The set lists float, unsigned and signed in that order, for min, max and clamp.
    const bool is_signed = (in[1] - GLSLstd450FMin) % 3 == 2;
    const std::uint32_t which = (in[1] - GLSLstd450FMin) / 3;
    const auto pick = [&](bool larger, Id x, Id y) {
      const Id less = b.op(is_signed ? spv::OpSLessThan : spv::OpULessThan,
                           module.shaped_like(in.type, module.bool_type()), {x, y});
      return b.op(spv::OpSelect, in.type,
                  {less, b.cast(in.type, larger ? y : x), b.cast(in.type, larger ? x : y)});
    };
    const Id first = pick(which != 0, in[2], in[3]);
    b.define(in.result, spv::OpCopyObject, in.type,
             {which == 2 ? pick(false, first, in[4]) : first});
  });
}

}  // namespace crosskern::spirv
