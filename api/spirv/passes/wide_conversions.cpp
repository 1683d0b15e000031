// Symptom: a float's conversion to a 64-bit integer stops at 32 bits.
#include <algorithm>

#include "spirv/passes/passes.hpp"
#include "spirv/passes/wide_words.hpp"

namespace crosskern::spirv {

void convert_floats_by_words(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpConvertFToU || in.op == spv::OpConvertFToS) &&
           module.width(in.type) == 64;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const auto convert = [&](Id x) {
      const Id whole = truncate_by_words(m, m.glsl(GLSLstd450FAbs, {x}));
      if (in.op == spv::OpConvertFToU) return whole;
      const Id negated = m.op(spv::OpISub, module.splat(m.type(whole), 0), whole);
      return m.select(m.test(spv::OpFOrdLessThan, x, m.real(m.type(x), 0)), negated, whole);
    };
    m.replace(in,
              b.cast(in.type, m.map(m.resize_real(in[0], std::max(m.width(in[0]), 32U)), convert)));
  });
}

}  // namespace crosskern::spirv
