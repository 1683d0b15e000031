#include "rewrites.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/tools.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;

bool is_local(const Module& module, Id pointer) {
  return module.storage(pointer) == spv::StorageClassFunction ||
         module.storage(pointer) == spv::StorageClassPrivate;
}

bool is_aggregate(const Instruction& type) {
  return type.op == spv::OpTypeStruct || type.op == spv::OpTypeArray ||
         type.op == spv::OpTypeMatrix;
}

// Mesa's front end takes this for a computed value, and its optimizer then removes the negations.
Id negated_twice(Module& module, Builder& b, Id value) {
  const Instruction type = module[module.type_of(value)];
  if (is_aggregate(type)) {
    spirv::Words parts = part_types(module, type.result);
    for (std::uint32_t i = 0; i < parts.size(); ++i)
      parts[i] = negated_twice(module, b, b.op(spv::OpCompositeExtract, parts[i], {value, i}));
    return b.op(spv::OpCompositeConstruct, type.result, parts);
  }
  const spv::Op number = module.scalar_type(type.result).op;
  const spv::Op negate = number == spv::OpTypeFloat ? spv::OpFNegate
                         : number == spv::OpTypeInt ? spv::OpNot
                                                    : spv::OpLogicalNot;
  return b.op(negate, type.result, {b.op(negate, type.result, {value})});
}

}  // namespace

void spell_out_magnitudes(Module& module) {
  const auto wanted = [&](const Instruction& in) { return is_glsl(module, in, {GLSLstd450SAbs}); };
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

void hide_nested_bounds(Module& module) {
  std::set<Id> splats;  // glslang makes a vector of a scalar bound in the code.
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpCompositeConstruct && module.find(in[0]) != nullptr)
      splats.insert(in.result);
  });
  const auto is_constant = [&](Id id) { return module.find(id) != nullptr || splats.contains(id); };
  const auto bounds = [&](const Instruction& in) {
    return is_glsl(module, in, {GLSLstd450FMin, GLSLstd450FMax, GLSLstd450FClamp}) &&
           std::ranges::any_of(std::span(in.operands).subspan(2), is_constant);
  };
  conceal_operands(module, bounds, follow_values(module, bounds));
}

void disguise_buffer_copies(Module& module) {
  const std::set<Id> copies = follow_values(module, [&](const Instruction& in) {
    return in.op == spv::OpLoad && spirv::is_laid_out(module.storage(in[0]));
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpStore && writes_resource(module, in) && copies.contains(in[1]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    // One number of an aggregate is enough to make it a new value.
    spirv::Words path{in[1]};
    Id type = module.type_of(in[1]);
    for (; is_aggregate(module[type]); type = module[type][0]) path.push_back(0);
    Instruction changed = in;
    if (path.size() == 1) {
      changed.operands[1] = negated_twice(module, b, in[1]);
    } else {
      const Id first = negated_twice(module, b, b.op(spv::OpCompositeExtract, type, path));
      path.insert(path.begin(), first);
      changed.operands[1] = b.op(spv::OpCompositeInsert, module.type_of(in[1]), path);
    }
    b.keep(changed);
  });
}

void disguise_local_copies(Module& module) {
  const auto is_variable = [&](Id index) { return !module.integer(index); };
  const std::set<Id> indexed = follow_values(module, [&](const Instruction& in) {
    return spirv::is_access_chain(in.op) && is_local(module, in[0]) &&
           std::ranges::any_of(std::span(in.operands).subspan(1), is_variable);
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpLoad && is_local(module, in[0]) && indexed.contains(in[0]) &&
           is_aggregate(module[in.type]) && !is_long(module, in.type);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math(module, b).replace(in, negated_twice(module, b, b.op(in.op, in.type, in.operands)));
  });
}

}  // namespace crosskern::gl
