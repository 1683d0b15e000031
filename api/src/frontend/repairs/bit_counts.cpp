// Symptom: GLSL has bitCount, findLSB and findMSB for integers of every width. glslang passes them
// on as they are, but Vulkan takes only 32 bits.
#include <spirv/unified1/GLSL.std.450.h>

#include "frontend/repairs/repairs.hpp"
#include "spirv/builder.hpp"

namespace crosskern::detail {

using spirv::Id;
using spirv::Instruction;

void count_bits_in_words(spirv::Module& module) {
  const Id glsl = module.import_of("GLSL.std.450");
  const auto width_of = [&](Id value) { return module.width(module.type_of(value)); };
  const auto wanted = [&](const Instruction& in) {
    const bool finds = in.op == spv::OpExtInst && in[0] == glsl && in[1] >= GLSLstd450FindILsb &&
                       in[1] <= GLSLstd450FindUMsb;
    return (finds || in.op == spv::OpBitCount) && width_of(in.operands.back()) != 32;
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Id value = in.operands.back();
    const Id type = module.type_of(value);
    const std::uint32_t width = width_of(value);
    const Id word = module.integers_like(type, 32, false);
    const bool counts = in.op == spv::OpBitCount;
    const bool lowest = !counts && in[1] == GLSLstd450FindILsb;
    if (!counts && in[1] == GLSLstd450FindSMsb) {  // The highest bit that differs from the sign.
      const Id sign =
          b.op(spv::OpShiftRightArithmetic, type, {value, module.splat(word, width - 1)});
      value = b.op(spv::OpBitwiseXor, type, {value, sign});
    }
    const auto in_low_word = [&](Id whole) {
      const Id bits = b.op(spv::OpUConvert, word, {whole});
      return counts ? b.op(spv::OpBitCount, word, {bits})
                    : b.glsl(lowest ? GLSLstd450FindILsb : GLSLstd450FindUMsb, word, {bits});
    };
    Id result = in_low_word(value);
    if (width == 64) {
      const Id half = module.splat(word, 32);
      const Id high = in_low_word(b.op(spv::OpShiftRightLogical, type, {value, half}));
      // -1 means that no bit was found. It survives the `or`, and loses either comparison.
      result = counts ? b.op(spv::OpIAdd, word, {result, high})
                      : b.glsl(lowest ? GLSLstd450UMin : GLSLstd450SMax, word,
                               {result, b.op(spv::OpBitwiseOr, word, {high, half})});
    }
    b.define(in.result, module.width(in.type) == 32 ? spv::OpBitcast : spv::OpSConvert, in.type,
             {result});
  });
}

}  // namespace crosskern::detail
