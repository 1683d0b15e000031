#include "modifiers.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;

bool holds_four_wide_numbers(const Module& module, Id type) {
  return holds(module, type, [&](const Instruction& part) {
    return part.op == spv::OpTypeVector && part[1] == 4 && module.width(part.result) == 64;
  });
}

// Whether it only passes 32-bit floats between lanes.
bool moves_floats(const Module& module, const Instruction& in) {
  const bool moves =
      (in.op >= spv::OpGroupNonUniformBroadcast && in.op <= spv::OpGroupNonUniformShuffleDown) ||
      in.op == spv::OpGroupNonUniformQuadBroadcast || in.op == spv::OpGroupNonUniformQuadSwap;
  return moves && is_real(module, in.type) && module.width(in.type) == 32;
}

Id with_fields(Math& m, Id value) {
  const Id type = m.type(value);
  if (!holds_four_wide_numbers(m.module, type)) return value;
  if (m.module[type].op == spv::OpTypeVector) return as_field(m, value);
  spirv::Words parts = part_types(m.module, type);
  for (std::uint32_t i = 0; i < parts.size(); ++i)
    parts[i] = with_fields(m, m.b.op(spv::OpCompositeExtract, parts[i], {value, i}));
  return m.b.op(spv::OpCompositeConstruct, type, parts);
}

}  // namespace

void part_signs_from_wide_numbers(Module& module) {
  // A long array comes from memory, and so has no sign.
  const auto stores = [&](const Instruction& in) {
    return in.op == spv::OpStore && spirv::is_laid_out(module.storage(in[0])) &&
           holds_four_wide_numbers(module, module.type_of(in[1])) &&
           !is_long(module, module.type_of(in[1]));
  };
  const auto wanted = [&](const Instruction& in) {
    return stores(in) || ((in.op == spv::OpConvertSToF || in.op == spv::OpConvertUToF) &&
                          module.width(in.type) == 64);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, Instruction in) {
    Math m(module, b);
    if (in.op == spv::OpStore) {
      in.operands[1] = with_fields(m, in[1]);
    } else {
      in.operands[0] = as_field(m, in[0]);
    }
    b.keep(in);
  });
}

void part_clamps_from_sources(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450UnpackUnorm4x8}) || moves_floats(module, in);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, Instruction in) {
    Math m(module, b);
    if (moves_floats(module, in)) in.operands[1] = as_field(m, in[1]);
    m.replace(in, as_field(m, b.op(in.op, in.type, in.operands)));
  });
}

}  // namespace crosskern::gl
