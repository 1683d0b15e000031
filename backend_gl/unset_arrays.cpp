#include "unset_arrays.hpp"

#include <algorithm>
#include <ranges>

#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Path;
using spirv::Words;

struct Writes {
  bool is_in_memory = false;  // As far as one can tell. Zeros would then take time.
  Words blocks;
};

// By local variable or parameter. A call may write its arguments.
std::map<Id, Writes> find_writes(const Module& module, const spirv::Function& function,
                                 const std::map<Id, Path>& paths) {
  std::map<Id, Writes> found;
  const auto note = [&](Id pointer, const Block& block) {
    if (module[module.type_of(pointer)].op != spv::OpTypePointer ||
        !spirv::is_local(module.storage(pointer)))
      return;
    const Path path = spirv::path_of(paths, pointer);
    const bool is_fixed = std::ranges::all_of(
        std::span(path).subspan(1), [&](Id index) { return module.integer(index).has_value(); });
    Writes& writes = found[path[0]];
    if (!is_fixed && (writes.blocks.empty() || is_long(module, module.pointee(path[0]))))
      writes.is_in_memory = true;
    writes.blocks.push_back(block.label);
  };
  for (const Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (in.op == spv::OpStore || in.op == spv::OpCopyMemory) note(in[0], block);
      if (in.op != spv::OpFunctionCall) continue;
      for (const Id argument : std::span(in.operands).subspan(1)) note(argument, block);
    }
  }
  return found;
}

void add_arrays(const Module& module, const spirv::Function& function,
                const std::map<Id, Path>& paths, std::set<Id>& found) {
  std::multimap<Id, std::pair<Id, Words>> by_first_block;
  for (auto& [variable, writes] : find_writes(module, function, paths)) {
    if (!writes.is_in_memory && holds_array_or_matrix(module, module.pointee(variable)))
      by_first_block.emplace(writes.blocks[0], std::pair(variable, writes.blocks));
  }
  for (const Block& header : function.blocks) {
    if (!is_loop_header(header)) continue;
    const std::set<Id> loop = reachable_blocks(function, header.label, {(*merge_of(header))[0]});
    for (const Id block : loop) {
      for (auto [each, last] = by_first_block.equal_range(block); each != last; ++each) {
        const auto& [variable, blocks] = each->second;
        if (!std::ranges::all_of(blocks, [&](Id label) { return loop.contains(label); }))
          found.insert(variable);
      }
    }
  }
}

}  // namespace

void zero_arrays_set_in_loops(Module& module) {
  const std::map<Id, Path> paths = find_paths(module);
  std::set<Id> found;
  std::map<Id, const spirv::Function*> callees;
  const std::vector<const spirv::Function*> functions = module.reachable();
  for (const spirv::Function* function : std::views::reverse(functions)) {
    callees[function->head.result] = function;
    add_arrays(module, *function, paths, found);
    for (const Block& block : function->blocks) {
      for (const Instruction& in : block.code) {
        for (std::size_t i = 1; in.op == spv::OpFunctionCall && i < in.operands.size(); ++i) {
          if (found.contains(callees.at(in[0])->parameters[i - 1].result)) found.insert(in[i]);
        }
      }
    }
  }
  if (found.empty()) return;
  const auto zero = [&](Instruction& in) {
    if (in.op == spv::OpVariable && in.operands.size() == 1 && found.contains(in.result))
      in.operands.push_back(module.intern(spv::OpConstantNull, module.pointee(in.result), {}));
  };
  module.edit_each_instruction(zero);
  for (const Id variable : found) {
    if (module.find(variable) != nullptr) zero(module.edit(variable));
  }
  module.sort_globals();
}

void hide_choices_of_arrays(Module& module) {
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpSelect && holds_array_or_matrix(module, in.type);
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    const Id condition = b.op(spv::OpLogicalEqual, module.bool_type(), {in[0], b.opaque_truth()});
    b.define(in.result, in.op, in.type, {condition, in[1], in[2]});
  });
}

}  // namespace crosskern::gl
