#include "rewrites.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/origins.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::gl {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::PossibleConstants;
using spirv::Span;

namespace {

// The constants that a float may be held to, from below and from above.
struct Bounds {
  Span lower;
  Span upper;
};

std::map<Id, Bounds> find_bounds(const Module& module) {
  const PossibleConstants constants(module);
  std::map<Id, Bounds> found;
  module.for_each_instruction([&](const Instruction& in) {
    const bool clamps = is_glsl(module, in, {GLSLstd450FClamp, GLSLstd450NClamp});
    const bool raises = is_glsl(module, in, {GLSLstd450FMax, GLSLstd450NMax});
    if (!clamps && !raises && !is_glsl(module, in, {GLSLstd450FMin, GLSLstd450NMin})) return;
    // Beside a plain constant, the other operand is the number that is bounded.
    Span first;
    if (module.find(in[2]) == nullptr) first.include(constants.span(in[3]));
    if (module.find(in[3]) == nullptr) first.include(constants.span(in[2]));
    if (clamps) {
      found[in.result] = {first, constants.span(in[4])};
    } else {
      found[in.result] = raises ? Bounds{.lower = first} : Bounds{.upper = first};
    }
  });
  return found;
}

}  // namespace

void disguise_magnitudes(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450SAbs}) && module.width(in.type) == 32;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    m.replace(in, as_field(m, b.glsl(GLSLstd450SAbs, in.type, {as_field(m, in[2])})));
  });
}

void negate_by_complements(Module& module) {
  const PossibleConstants constants(module);
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpISub || in.op == spv::OpSNegate) && module.width(in.type) == 32 &&
           constants.span(in.operands.back()).holds(0x7fffffff) &&
           module.find(in.operands.back()) == nullptr;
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
  const std::map<Id, Bounds> bounds = find_bounds(module);
  Bounds all;
  for (const auto& [result, each] : bounds) {
    all.lower.include(each.lower);
    all.upper.include(each.upper);
  }
  const spirv::Test is_too_low = [&](const Instruction& in) {
    return bounds.contains(in.result) && bounds.at(in.result).upper.least < all.lower.greatest;
  };
  const spirv::Test is_too_high = [&](const Instruction& in) {
    return bounds.contains(in.result) && bounds.at(in.result).lower.greatest > all.upper.least;
  };
  const auto passes_on = [&](const Instruction& in) {
    return is_copy(in) || bounds.contains(in.result);
  };
  const std::set<Id> too_low = follow_values(module, is_too_low, passes_on);
  const std::set<Id> too_high = follow_values(module, is_too_high, passes_on);
  conceal_operands(module, is_too_high, too_low);
  module.renew_ids();
  conceal_operands(module, is_too_low, too_high);
}

}  // namespace crosskern::gl
