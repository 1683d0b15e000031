#include "own_halves.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/origins.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;

constexpr std::int64_t both_signs = 0x80008000;

bool is_half(const Module& module, Id type) {
  return is_real(module, type) && is_narrow(module, type);
}

std::span<Id> values_of(Instruction& in) {
  return std::span(in.operands).subspan(in.op == spv::OpExtInst ? 2 : 0);
}

bool multiplies(const Module& module, const Instruction& in) {
  return in.op == spv::OpFMul || in.op == spv::OpVectorTimesScalar || in.op == spv::OpDot ||
         is_glsl(module, in, {GLSLstd450Fma});
}

// Whether it can become no negation, and the driver has an instruction for it.
bool is_direct(const Module& module, const Instruction& in) {
  return in.op == spv::OpFAdd || in.op == spv::OpFConvert ||
         is_glsl(module, in, {GLSLstd450FMin, GLSLstd450FMax, GLSLstd450FClamp});
}

Id change_signs(Math& m, Id halves, spv::Op op, std::int64_t mask) {
  return m.map_words(halves, [&](Id word) { return m.with(op, word, mask); });
}

void subtract(Math& m, const Instruction& in) {
  const Id minus_one = conceal(m, m.module.splat(m.module.scalar_type(in.type).result, 0xbc00));
  const Id factor = m.compose(Words(m.components(in[1]).size(), minus_one));
  m.b.define(in.result, spv::OpFAdd, in.type, {in[0], m.op(spv::OpFMul, in[1], factor)});
}

void multiply(Math& m, Instruction in, const spirv::PossibleConstants& constants) {
  for (Id& factor : values_of(in).first(2)) {
    if (constants.span(factor).holds(-1)) factor = conceal(m, factor);
  }
  m.b.keep(in);
}

void compute_in_floats(Math& m, Instruction in) {
  for (Id& value : values_of(in)) {
    if (is_half(m.module, m.type(value))) value = m.resize_real(value, 32);
  }
  m.replace(in, m.resize_real(m.b.op(in.op, m.reals_like(in.type, 32), in.operands), 16));
}

// The values whose copies are taken for bits, as a subgroup operation also does.
std::set<Id> find_values_used_as_bits(const Module& module) {
  Words used;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op != spv::OpBitcast && !spirv::is_subgroup_operation(in.op)) return;
    for (const std::uint16_t at : in.ids) used.push_back(in[at]);
  });
  std::multimap<Id, Id> givers;
  for (const auto& [from, to] : find_takers(module, spirv::is_copy)) givers.emplace(to, from);
  return spirv::follow_takers(givers, used);
}

}  // namespace

void hide_signs_of_halves(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_half(module, in.type) && is_arithmetic(in) && !is_direct(module, in);
  };
  if (!has_instruction(module, wanted)) return;
  const spirv::PossibleConstants constants(module);
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Math m(module, b);
    if (in.op == spv::OpFNegate) {
      m.replace(in, change_signs(m, in[0], spv::OpBitwiseXor, both_signs));
    } else if (is_glsl(module, in, {GLSLstd450FAbs})) {
      m.replace(in, change_signs(m, in[2], spv::OpBitwiseAnd, both_signs ^ 0xffffffff));
    } else if (in.op == spv::OpFSub) {
      subtract(m, in);
    } else if (multiplies(module, in)) {
      multiply(m, in, constants);
    } else {
      compute_in_floats(m, in);
    }
  });
}

void convert_halves_by_words(Module& module) {
  const auto converts = [&](const Instruction& in) {
    return in.op == spv::OpFConvert &&
           (is_half(module, in.type) || is_half(module, module.type_of(in[0])));
  };
  if (!has_instruction(module, converts)) return;
  const std::set<Id> as_bits = find_values_used_as_bits(module);
  const auto wanted = [&](const Instruction& in) {
    return converts(in) && (is_half(module, in.type) || as_bits.contains(in.result));
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    module.capabilities.insert(spv::CapabilityFloat16);
    Math m(module, b);
    const bool narrows = is_half(module, in.type);
    const Id word_type = module.uint_type();
    m.replace(in, m.map_pairs(in[0], [&](Id pair) {
      const Id word =
          narrows ? b.glsl(GLSLstd450PackHalf2x16, word_type, {pair}) : b.cast(word_type, pair);
      const Id hidden = conceal_bits(m, word);
      return narrows ? b.cast(m.reals_like(m.type(pair), 16), hidden)
                     : b.glsl(GLSLstd450UnpackHalf2x16, m.reals_like(m.type(pair), 32), {hidden});
    }));
  });
}

}  // namespace crosskern::gl
