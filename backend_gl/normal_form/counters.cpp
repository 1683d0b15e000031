// Drivers unroll `for (int i = 0; i < 4; i++)` most readily, and an array stays in registers only
// if its loops are unrolled. So a counter is declared in its loop where that cannot be wrong.
#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "normal_form/normal_form.hpp"
#include "spirv/flow.hpp"
#include "spirv/origins.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Block;
using spirv::Id;
using spirv::Instruction;

void add_counters(const spirv::Module& module, const spirv::Function& function,
                  std::map<Id, Id>& counters) {
  std::unordered_map<Id, spirv::Words> users;  // For each local variable, a block for each use.
  std::unordered_map<Id, Id> merges;           // By the loops' headers.
  for (const Block& block : function.blocks) {
    if (is_loop_header(block)) merges[block.label] = (*merge_of(block))[0];
    for (const Instruction& in : block.code) {
      if (in.op == spv::OpVariable && in.operands.size() == 1) users.try_emplace(in.result);
      for (const std::uint16_t at : in.ids) {
        if (users.contains(in[at])) users[in[at]].push_back(block.label);
      }
    }
  }
  for (const Block& block : function.blocks) {
    const Instruction& end = block.code.back();
    if (end.op != spv::OpBranch || !merges.contains(end[0])) continue;
    const std::set<Id> loop = reachable_blocks(function, end[0], {merges[end[0]]});
    if (loop.contains(block.label)) continue;
    const auto is_outside = [&](Id label) { return !loop.contains(label); };
    // The first value is written in the loop's head, so nothing may change it on the way there.
    bool is_last_effect = true;
    for (const Instruction& in : block.code | std::views::reverse | std::views::drop(1)) {
      if (in.op == spv::OpStore && users.contains(in[0]) &&
          (is_last_effect || module.integer(in[1])) &&
          std::ranges::count_if(users[in[0]], is_outside) == 1) {
        counters[in[0]] = end[0];
      } else if (!only_reads(module, in)) {
        is_last_effect = false;
      }
    }
  }
}

bool is_odd(const spirv::Module& module, const Instruction& in) {
  if (in.type == 0) return false;
  if (in.op == spv::OpVectorExtractDynamic) return true;
  if (spirv::is_access_chain(in.op)) return indexed_vector(module, in.operands) != 0;
  const Instruction& number = module.scalar_type(in.type);
  return number.op == spv::OpTypeInt && number[0] == 64;
}

}  // namespace

std::map<Id, Id> find_counters(const spirv::Module& module) {
  std::map<Id, Id> counters;
  for (const spirv::Function& function : module.functions) add_counters(module, function, counters);
  return counters;
}

std::set<Id> find_loops_with_odd_conditions(const spirv::Module& module) {
  std::set<Id> headers;
  for (const spirv::Function& function : module.functions) {
    for (const Block& header : function.blocks) {
      if (!is_loop_header(header)) continue;
      const Block& test = *std::ranges::find(function.blocks, successors(header)[0], &Block::label);
      if (test.code.back().op == spv::OpBranchConditional &&
          std::ranges::any_of(test.code, [&](const Instruction& in) { return is_odd(module, in); }))
        headers.insert(header.label);
    }
  }
  return headers;
}

}  // namespace crosskern::gl
