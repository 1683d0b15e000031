#include "rewrites.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/origins.hpp"

namespace crosskern::gl {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;

void spell_out_magnitudes(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450SAbs}) && module.width(in.type) == 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id bits = m.bits(in[2]);
    m.replace(in, b.cast(in.type, with_sign(m, bits, sign_bits(m, bits))));
  });
}

void negate_bools_one_by_one(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpLogicalNot && module[in.type].op == spv::OpTypeVector;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    m.replace(in, m.map(in[0], [&](Id flag) { return b.op(in.op, m.type(flag), {flag}); }));
  });
}

void hide_subtracted_masks(Module& module) {
  const auto is_like_nan = [&](Id id) {
    return (module.integer(id).value_or(0) & 0x7fffffff) > 0x7f800000;
  };
  const auto masks = [&](const Instruction& in) {
    return in.op == spv::OpBitwiseOr && module.width(in.type) == 32 &&
           std::ranges::any_of(in.operands, is_like_nan);
  };
  conceal_operands(
      module, [](const Instruction& in) { return in.op == spv::OpISub; },
      follow_values(module, masks));
}

void hide_nested_bounds(Module& module) {
  std::set<Id> splats;  // glslang makes a vector of a scalar bound in the code.
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpCompositeConstruct && !in.operands.empty() && module.find(in[0]) != nullptr)
      splats.insert(in.result);
  });
  const auto is_constant = [&](Id id) { return module.find(id) != nullptr || splats.contains(id); };
  const auto bounds = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450FMin, GLSLstd450FMax, GLSLstd450FClamp}) &&
           std::ranges::any_of(std::span(in.operands).subspan(2), is_constant);
  };
  conceal_operands(module, bounds, follow_values(module, bounds));
}

}  // namespace crosskern::gl
