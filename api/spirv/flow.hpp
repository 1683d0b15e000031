// Questions about a function's control flow.
#pragma once

#include <functional>

#include "spirv/module.hpp"

namespace crosskern::spirv {

/// The block's OpLoopMerge or OpSelectionMerge, or null.
const Instruction* merge_of(const Block& block);
bool is_loop_header(const Block& block);

/// Which operands of a block's last instruction are the labels that it can branch to.
std::vector<std::size_t> target_operands(const Instruction& end);
Words successors(const Block& block);
/// Adds to `code` what gives the `number` of the label that `end` branches to, as a uint. That is 0
/// if it has none.
Id select_target(Module& module, const Instruction& end, std::vector<Instruction>& code,
                 const std::function<std::uint32_t(Id)>& number);

/// The blocks that `start` leads to without entering any of `ends`, and `start` itself. A header
/// leads to its merge block and continue target even if nothing branches there.
std::set<Id> reachable_blocks(const Function& function, Id start, const std::set<Id>& ends);
/// The last instructions of those blocks of a loop that return, or that can branch to its merge
/// block.
std::vector<const Instruction*> find_exits(const Function& function, const Block& header);
/// Whether a value from these blocks is used in others. Once values have been demoted, that can
/// only be a pointer or a number that may only be stored.
bool lets_values_out(const Function& function, const std::set<Id>& loop);
/// Puts each construct's blocks between its header and its merge block, and drops the blocks that
/// nothing leads to.
void sort_blocks(Function& function);

}  // namespace crosskern::spirv
