#include "spirv/flow.hpp"

#include <algorithm>
#include <unordered_map>

namespace crosskern::spirv {
namespace {

// Depth first, and the merge block first of all, so that it comes last once the list is reversed.
std::vector<const Block*> post_order(const Function& function, Id start, const std::set<Id>& ends) {
  std::unordered_map<Id, const Block*> unvisited;
  for (const Block& block : function.blocks) {
    if (block.label == start || !ends.contains(block.label)) unvisited[block.label] = &block;
  }
  std::vector<const Block*> order;
  std::vector<std::pair<const Block*, Words>> path;  // With the labels still to follow, last first.
  const auto enter = [&](Id label) {
    const auto node = unvisited.extract(label);
    if (node.empty()) return;
    const Block& block = *node.mapped();
    Words next = successors(block);
    if (is_loop_header(block)) next.push_back((*merge_of(block))[1]);
    if (merge_of(block) != nullptr) next.push_back((*merge_of(block))[0]);
    path.emplace_back(&block, std::move(next));
  };
  for (enter(start); !path.empty();) {
    auto& [block, next] = path.back();
    if (next.empty()) {
      order.push_back(block);
      path.pop_back();
    } else {
      const Id label = next.back();
      next.pop_back();
      enter(label);
    }
  }
  return order;
}

}  // namespace

const Instruction* merge_of(const Block& block) {
  if (block.code.size() < 2) return nullptr;
  const Instruction& in = block.code.end()[-2];
  return in.op == spv::OpLoopMerge || in.op == spv::OpSelectionMerge ? &in : nullptr;
}

bool is_loop_header(const Block& block) {
  const Instruction* merge = merge_of(block);
  return merge != nullptr && merge->op == spv::OpLoopMerge;
}

std::vector<std::size_t> target_operands(const Instruction& end) {
  if (end.op == spv::OpBranch) return {0};
  if (end.op == spv::OpBranchConditional) return {1, 2};
  // A switch's literals are as wide as its selector, so only `ids` tells them from its labels.
  if (end.op == spv::OpSwitch) return {end.ids.begin() + 1, end.ids.end()};
  return {};
}

Words successors(const Block& block) {
  Words labels;
  for (const std::size_t at : target_operands(block.code.back()))
    labels.push_back(block.code.back()[at]);
  return labels;
}

Id select_target(Module& module, const Instruction& end, std::vector<Instruction>& code,
                 const std::function<std::uint32_t(Id)>& number) {
  const auto add = [&](spv::Op op, Id type, Words operands) {
    code.push_back({op, type, module.fresh(type), std::move(operands), end.place});
    return code.back().result;
  };
  const auto name = [&](Id label) { return module.uint_constant(number(label)); };
  if (end.op == spv::OpBranch) return name(end[0]);
  if (end.op == spv::OpBranchConditional)
    return add(spv::OpSelect, module.uint_type(), {end[0], name(end[1]), name(end[2])});
  if (end.op != spv::OpSwitch) return module.uint_constant(0);
  Id chosen = name(end[1]);
  for (std::size_t i = 2; i < end.ids.size(); ++i) {
    const auto literal = end.operands.begin() + end.ids[i - 1] + 1;
    const auto label = end.operands.begin() + end.ids[i];
    const Id value = module.intern(spv::OpConstant, module.type_of(end[0]), {literal, label});
    const Id is_case = add(spv::OpIEqual, module.bool_type(), {end[0], value});
    chosen = add(spv::OpSelect, module.uint_type(), {is_case, name(*label), chosen});
  }
  return chosen;
}

std::set<Id> reachable_blocks(const Function& function, Id start, const std::set<Id>& ends) {
  std::set<Id> labels;
  for (const Block* block : post_order(function, start, ends)) labels.insert(block->label);
  return labels;
}

std::vector<const Instruction*> find_exits(const Function& function, const Block& header) {
  const Id merge = (*merge_of(header))[0];
  const std::set<Id> loop = reachable_blocks(function, header.label, {merge});
  std::vector<const Instruction*> exits;
  for (const Block& block : function.blocks) {
    if (loop.contains(block.label) &&
        (is_return(block.code.back().op) || std::ranges::count(successors(block), merge) > 0))
      exits.push_back(&block.code.back());
  }
  return exits;
}

bool lets_values_out(const Function& function, const std::set<Id>& loop) {
  std::set<Id> made;
  for (const Block& block : function.blocks) {
    if (!loop.contains(block.label)) continue;
    for (const Instruction& in : block.code) made.insert(in.result);
  }
  const auto takes_one = [&](const Instruction& in) {
    return std::ranges::any_of(in.ids, [&](std::uint16_t at) { return made.contains(in[at]); });
  };
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return !loop.contains(block.label) && std::ranges::any_of(block.code, takes_one);
  });
}

void sort_blocks(Function& function) {
  std::vector<Block> sorted;
  for (const Block* block : post_order(function, function.blocks[0].label, {}))
    sorted.push_back(*block);
  std::ranges::reverse(sorted);
  function.blocks = std::move(sorted);
}

}  // namespace crosskern::spirv
