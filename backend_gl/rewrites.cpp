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

void negate_by_complements(Module& module) {
  const std::set<Id> constants = find_possible_constants(module);
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpISub || in.op == spv::OpSNegate) && module.width(in.type) == 32 &&
           constants.contains(in.operands.back()) && module.find(in.operands.back()) == nullptr;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id negative = m.with(spv::OpIAdd, b.op(spv::OpNot, in.type, {in.operands.back()}), 1);
    if (in.op == spv::OpSNegate) {
      m.replace(in, negative);
    } else {
      b.define(in.result, spv::OpIAdd, in.type, {in[0], negative});
    }
  });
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
