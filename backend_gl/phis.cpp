#include "phis.hpp"

#include <algorithm>

namespace crosskern::gl {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;

bool has_merge(const Block& block, spv::Op op) {
  return block.code.size() > 1 && block.code.end()[-2].op == op;
}

// glslang itself writes phis only for `&&` and `||`.
bool is_optimized(const spirv::Module& module, const spirv::Function& function) {
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return std::ranges::any_of(block.code, [&](const Instruction& in) {
      return in.op == spv::OpPhi && (module[in.type].op != spv::OpTypeBool ||
                                     in.operands.size() != 4 || has_merge(block, spv::OpLoopMerge));
    });
  });
}

}  // namespace

void demote_phis(spirv::Module& module) {
  for (spirv::Function& function : module.functions) {
    if (!is_optimized(module, function)) continue;
    std::vector<Instruction> variables;
    std::map<Id, std::vector<Instruction>> stores;  // By the block that they end.
    for (Block& block : function.blocks) {
      for (Instruction& in : block.code) {
        if (in.op != spv::OpPhi) continue;
        const Id pointer = module.pointer_type(spv::StorageClassFunction, in.type);
        const Id variable = module.fresh(pointer);
        variables.push_back({spv::OpVariable, pointer, variable, {spv::StorageClassFunction}});
        for (std::size_t i = 0; i < in.operands.size(); i += 2)
          stores[in[i + 1]].push_back({spv::OpStore, 0, 0, {variable, in[i]}});
        in = {spv::OpLoad, in.type, in.result, {variable}, in.place};
      }
    }
    for (Block& block : function.blocks) {
      const bool merges =
          has_merge(block, spv::OpLoopMerge) || has_merge(block, spv::OpSelectionMerge);
      block.code.insert(block.code.end() - (merges ? 2 : 1), stores[block.label].begin(),
                        stores[block.label].end());
    }
    std::vector<Instruction>& start = function.blocks[0].code;
    start.insert(start.begin(), variables.begin(), variables.end());
  }
}

}  // namespace crosskern::gl
