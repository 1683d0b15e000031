// Symptoms: GLSL's ldexp takes only a 32-bit exponent, and SPIRV-Cross would cut a wider one. GLSL
// takes no 64-bit index. Some drivers crash on an exponent or a shift count of another width.
#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/builder.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

std::uint32_t width_of(const Module& module, Id value) {
  return module.width(module.type_of(value));
}

// Mesa's compiler crashes on a 64-bit clamp() between constants, so this selects.
Id clamp_exponent(Module& module, Builder& b, Id exponent) {
  constexpr std::int64_t past_every_float = 4096;
  const Id wide = module.integers_like(module.type_of(exponent), 64, true);
  const Id flags = module.shaped_like(wide, module.bool_type());
  Id clamped = b.cast(wide, exponent);
  for (const std::int64_t limit : {-past_every_float, past_every_float}) {
    const Id bound = module.splat(wide, limit);
    const Id past =
        b.op(limit < 0 ? spv::OpSLessThan : spv::OpSGreaterThan, flags, {clamped, bound});
    clamped = b.op(spv::OpSelect, wide, {past, bound, clamped});
  }
  return clamped;
}

}  // namespace

void resize_exponents(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450Ldexp}) && width_of(module, in[3]) != 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id exponent = width_of(module, in[3]) == 64 ? clamp_exponent(module, b, in[3]) : in[3];
    const Id resized =
        b.op(spv::OpSConvert, module.integers_like(module.type_of(exponent), 32, true), {exponent});
    b.define(in.result, in.op, in.type, {in[0], in[1], in[2], resized});
  });
}

void resize_shift_counts(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op >= spv::OpShiftRightLogical && in.op <= spv::OpShiftLeftLogical &&
           width_of(module, in[1]) != 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id count = b.op(spv::OpUConvert, module.integers_like(in.type, 32, false), {in[1]});
    b.define(in.result, in.op, in.type, {in[0], count});
  });
}

void narrow_indices(Module& module) {
  const auto find_wide = [&](const Instruction& in) {
    const bool is_chain = is_access_chain(in.op) || in.op == spv::OpPtrAccessChain;
    std::vector<std::size_t> found;
    if (!is_chain && in.op != spv::OpVectorExtractDynamic && in.op != spv::OpVectorInsertDynamic)
      return found;
    for (std::size_t at = is_chain ? 1 : in.operands.size() - 1; at < in.operands.size(); ++at) {
      if (width_of(module, in[at]) == 64) found.push_back(at);
    }
    return found;
  };
  const auto wanted = [&](const Instruction& in) { return !find_wide(in).empty(); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Instruction changed = in;
    const Id word = module.intern(spv::OpTypeInt, 0, {32, 1});
    for (const std::size_t at : find_wide(in)) {
      const auto known = module.integer(in[at]);
      changed.operands[at] =
          known ? module.splat(word, *known) : b.op(spv::OpSConvert, word, {in[at]});
    }
    b.keep(changed);
  });
}

}  // namespace crosskern::spirv
