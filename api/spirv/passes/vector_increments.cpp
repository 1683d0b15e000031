// Symptom: a vector that the third part of a `for` changes is changed once more in an invocation
// that has left the loop before others.
#include <algorithm>

#include "spirv/flow.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

Block& block_of(Function& function, Id label) {
  return *std::ranges::find(function.blocks, label, &Block::label);
}

// Whether the loop's continue construct is one block that may change a vector, and whether each way
// there can take more code.
bool is_movable(const Module& module, Function& function, const Block& header) {
  if (!is_loop_header(header)) return false;
  const Id exit = (*merge_of(header))[0];
  const Block& increment = block_of(function, (*merge_of(header))[1]);
  const auto may_change_vector = [&](const Instruction& in) {
    return in.op == spv::OpFunctionCall ||
           (in.type != 0 && module[in.type].op == spv::OpTypeVector);
  };
  const auto can_take_code = [&](const Block& block) {
    const Words next = successors(block);
    return std::ranges::count(next, increment.label) == 0 ||
           block.code.back().op == spv::OpBranch ||
           (block.code.back().op == spv::OpBranchConditional &&
            std::ranges::count(next, exit) == 1);
  };
  return increment.label != header.label && successors(increment) == Words{header.label} &&
         std::ranges::any_of(increment.code, may_change_vector) &&
         std::ranges::all_of(function.blocks, can_take_code);
}

Block copy_of(Module& module, const Block& block) {
  Block copy{module.fresh(), block.code};
  std::map<Id, Id> renamed;
  for (Instruction& in : copy.code) {
    for (const std::uint16_t at : in.ids) {
      if (renamed.contains(in[at])) in.operands[at] = renamed.at(in[at]);
    }
    if (in.result == 0) continue;
    const Id id = renamed[in.result] = module.fresh(in.type);
    if (module.decorations.contains(in.result))
      module.decorations[id] = module.decorations.at(in.result);
    in.result = id;
  }
  return copy;
}

void move_increment(Module& module, Function& function, Id label) {
  const Block increment = block_of(function, label);
  block_of(function, label).code = {increment.code.back()};
  for (std::size_t i = function.blocks.size(); i-- > 0;) {
    Instruction& end = function.blocks[i].code.back();
    const std::vector<std::size_t> targets = target_operands(end);
    const auto way =
        std::ranges::find_if(targets, [&](std::size_t at) { return end[at] == label; });
    if (way == targets.end()) continue;
    Block copy = copy_of(module, increment);
    copy.code.back().operands = {label};
    end.operands[*way] = copy.label;
    function.blocks.insert(function.blocks.begin() + static_cast<std::ptrdiff_t>(i) + 1,
                           std::move(copy));
  }
  for (const Instruction& in : increment.code) {
    module.decorations.erase(in.result);
    module.names.erase({in.result, whole});
  }
}

}  // namespace

void move_vector_increments(Module& module) {
  const auto has_any = [&](Function& function) {
    return std::ranges::any_of(
        function.blocks, [&](const Block& block) { return is_movable(module, function, block); });
  };
  if (std::ranges::none_of(module.functions, has_any)) return;
  apply_passes(module, {{"sink_pointers_and_images", sink_pointers_and_images},
                        {"demote_values", demote_values}});
  for (Function& function : module.functions) {
    Words increments;
    for (const Block& block : function.blocks) {
      if (is_movable(module, function, block)) increments.push_back((*merge_of(block))[1]);
    }
    for (const Id label : increments) move_increment(module, function, label);
  }
}

}  // namespace crosskern::spirv
