#include "copies.hpp"

#include <algorithm>

#include "normal_form/normal_form.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/paths.hpp"
#include "spirv/tools.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Words;

// The pointers that may lead through the first element of an array or matrix. A compiler finds a
// copy along any one index, and always from there.
std::set<Id> find_first_elements(const Module& module) {
  std::set<Id> firsts;
  for (const auto& [pointer, path] : find_paths(module)) {
    const Words types = types_along(module, path);
    for (std::size_t at = 1; at < path.size(); ++at) {
      if (has_elements(module[types[at - 1]]) && module.integer(path[at]).value_or(0) == 0)
        firsts.insert(pointer);
    }
  }
  return firsts;
}

// The values that may come from those pointers, or from whole arrays and matrices.
std::set<Id> find_copies(const Module& module, const std::set<Id>& firsts) {
  return follow_values(module, [&](const Instruction& in) {
    return in.op == spv::OpLoad &&
           (firsts.contains(in[0]) || holds_array_or_matrix(module, in.type));
  });
}

// Not conceal(), since a copy of a copy would then be the plain value again.
Id hidden(Math& m, Id number) {
  const bool is_flag = m.module[m.type(number)].op == spv::OpTypeBool;
  return is_flag ? m.op(spv::OpLogicalAnd, number, m.b.opaque_truth()) : m.b.opaque(number);
}

// Writes one number of each vector or scalar again that lies in such an element.
void write_again(Math& m, Id pointer, bool is_in_first) {
  const Instruction type = m.module[m.module.pointee(pointer)];
  if (!is_composite(type)) return m.b.store(pointer, hidden(m, m.b.load(pointer)));
  Words parts = part_types(m.module, type.result);
  if (type.op == spv::OpTypeVector) parts.resize(1);
  for (std::uint32_t i = 0; i < parts.size(); ++i) {
    const bool is_first = is_in_first || (has_elements(type) && i == 0);
    if (!is_first && !holds_array_or_matrix(m.module, parts[i])) continue;
    const Id to_part = m.module.pointer_type(m.module.storage(pointer), parts[i]);
    write_again(m, m.b.op(spv::OpAccessChain, to_part, {pointer, m.module.uint_constant(i)}),
                is_first);
  }
}

// The indices of an aggregate's first vector or scalar, and its type. None if it is empty.
std::optional<Id> find_first_part(const Module& module, Id type, Words& path) {
  const Instruction& whole = module[type];
  if (whole.op != spv::OpTypeStruct && !has_elements(whole)) return type;
  for (std::uint32_t i = 0; i < (has_elements(whole) ? 1 : whole.operands.size()); ++i) {
    path.push_back(i);
    if (const auto found = find_first_part(module, whole[i], path)) return found;
    path.pop_back();
  }
  return std::nullopt;
}

// Whether it makes a vector of one number, or of the numbers of one vector of its type.
bool is_swizzle(const Module& module, const Instruction& in) {
  const auto is_first = [&](Id operand) { return operand == in[0]; };
  if (in.op == spv::OpCompositeConstruct)
    return module[in.type].op == spv::OpTypeVector && std::ranges::all_of(in.operands, is_first);
  if (in.op != spv::OpVectorShuffle || module.type_of(in[0]) != in.type) return false;
  return is_first(in[1]) ||
         std::ranges::max(std::span(in.operands).subspan(2)) < module[in.type][1];
}

}  // namespace

void disguise_buffer_copies(Module& module) {
  const std::set<Id> copies = follow_values(module, [&](const Instruction& in) {
    return in.op == spv::OpLoad && spirv::is_laid_out(module.storage(in[0]));
  });
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpStore && writes_resource(module, in) && copies.contains(in[1]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    // One number of an aggregate is enough to make it a new value.
    Instruction changed = in;
    Words path{in[1]};
    if (const auto type = find_first_part(module, module.type_of(in[1]), path)) {
      const bool is_whole = path.size() == 1;
      const spv::Op negate = is_real(module, *type) ? spv::OpFNegate : spv::OpNot;
      const Id part = is_whole ? in[1] : b.op(spv::OpCompositeExtract, *type, path);
      path.insert(path.begin(), b.op(negate, *type, {b.op(negate, *type, {part})}));
      changed.operands[1] =
          is_whole ? path[0] : b.op(spv::OpCompositeInsert, module.type_of(in[1]), path);
    }
    b.keep(changed);
  });
}

void disguise_array_copies(Module& module) {
  std::set<Id> firsts = find_first_elements(module);
  std::erase_if(firsts, [&](Id pointer) { return !spirv::is_local(module.storage(pointer)); });
  const std::set<Id> copies = find_copies(module, firsts);
  // These become variables of the GLSL, and so copies too.
  const std::set<Id> temporaries = find_statements(module);
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpStore) {
      return temporaries.contains(in.result) && copies.contains(in.result) &&
             holds_array_or_matrix(module, in.type);
    }
    return copies.contains(in[1]) &&
           (firsts.contains(in[0]) || holds_array_or_matrix(module, module.pointee(in[0])));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    if (in.op == spv::OpStore) {
      if (!is_composite(module[m.type(in[1])])) return b.store(in[0], hidden(m, in[1]));
      b.keep(in);
      return write_again(m, in[0], firsts.contains(in[0]));
    }
    const Id variable = module.add_variable(in.type, spv::StorageClassPrivate);
    b.store(variable, b.op(in.op, in.type, in.operands));
    write_again(m, variable, false);
    b.define(in.result, spv::OpLoad, in.type, {variable});
  });
}

void disguise_swizzled_copies(Module& module) {
  const std::set<Id> copies = find_copies(module, find_first_elements(module));
  const auto is_in_local_array = [&](Id vector) {
    const auto is_its_array = [&](const Instruction& type) {
      return type.op == spv::OpTypeArray && type[0] == vector;
    };
    return std::ranges::any_of(module.globals(), [&](const Instruction& type) {
      return type.op == spv::OpTypePointer && spirv::is_local(type[0]) &&
             holds(module, type[1], is_its_array);
    });
  };
  std::set<Id> passed_on;
  module.for_each_instruction([&](const Instruction& in) {
    if (!is_copy(in) && in.op != spv::OpStore && in.op != spv::OpReturnValue &&
        in.op != spv::OpFunctionCall)
      return;
    for (const std::uint16_t at : in.ids) passed_on.insert(in[at]);
  });
  const auto wanted = [&](const Instruction& in) {
    return is_swizzle(module, in) && copies.contains(in[0]) && passed_on.contains(in.result) &&
           is_in_local_array(in.type);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    m.replace(
        in, m.map(b.op(in.op, in.type, in.operands), [&](Id number) { return hidden(m, number); }));
  });
}

}  // namespace crosskern::gl
