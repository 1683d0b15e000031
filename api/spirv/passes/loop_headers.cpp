// Symptom: SPIRV-Cross takes a branch to a block that plays two parts for the wrong one of them.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/flow.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

// The header's label stays with an empty block before the loop. Only the back edge follows it.
void add_block_before(Module& module, Function& function, std::size_t index) {
  Block& header = function.blocks[index];
  const Id before = header.label;
  const Instruction merge = *merge_of(header);
  const Id renamed = module.fresh();
  const std::set<Id> continuing = reachable_blocks(function, merge[1], {before, merge[0]});
  for (Block& block : function.blocks) {
    if (!continuing.contains(block.label)) continue;
    Instruction& end = block.code.back();
    for (const std::size_t at : target_operands(end)) {
      if (end[at] == before) end.operands[at] = renamed;
    }
  }
  header.label = renamed;
  function.blocks.insert(function.blocks.begin() + static_cast<std::ptrdiff_t>(index),
                         {before, {{spv::OpBranch, 0, 0, {renamed}, merge.place}}});
}

}  // namespace

void separate_loop_headers(Module& module) {
  // Any rewrite moves the code out of the headers.
  Builder::rewrite(module, [](Builder&, const Instruction&) { return false; });
  for (Function& function : module.functions) {
    std::set<Id> named;  // The blocks that are merge blocks, continue targets or cases.
    for (const Block& block : function.blocks) {
      const Instruction* merge = merge_of(block);
      if (merge == nullptr) continue;
      named.insert({(*merge)[0], (*merge)[is_loop_header(block) ? 1 : 0]});
      for (const Id next : successors(block)) named.insert(next);
    }
    for (std::size_t i = function.blocks.size(); i-- > 0;) {
      if (is_loop_header(function.blocks[i]) && named.contains(function.blocks[i].label))
        add_block_before(module, function, i);
    }
  }
}

}  // namespace crosskern::spirv
