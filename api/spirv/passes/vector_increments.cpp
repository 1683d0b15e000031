// Symptom: a vector that the third part of a `for` changes is changed once more in an invocation
// that has left the loop before others.
//
// So the loop becomes `for (;;) { switch (0) { default: body } increment }`, in which the body's
// `continue` leaves the switch.
#include <algorithm>
#include <utility>

#include "spirv/flow.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

std::set<Id> increment_of(const Function& function, const Block& header) {
  const Instruction& merge = *merge_of(header);
  return reachable_blocks(function, merge[1], {header.label, merge[0]});
}

bool is_at_risk(const Module& module, const Function& function, const Block& header) {
  if (!is_loop_header(header) || (*merge_of(header))[1] == header.label) return false;
  const auto may_change_vector = [&](const Instruction& in) {
    return in.op == spv::OpFunctionCall ||
           (in.type != 0 && module[in.type].op == spv::OpTypeVector);
  };
  const std::set<Id> increment = increment_of(function, header);
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return increment.contains(block.label) && std::ranges::any_of(block.code, may_change_vector);
  });
}

void move_increment(Module& module, Function& function, Id label) {
  Block& header = *std::ranges::find(function.blocks, label, &Block::label);
  const std::set<Id> increment = increment_of(function, header);
  const Id again = module.fresh();
  for (Block& block : function.blocks) {
    Instruction& end = block.code.back();
    for (const std::size_t at : target_operands(end)) {
      if (increment.contains(block.label) && end[at] == label) end.operands[at] = again;
    }
  }
  const Place place = header.code.back().place;
  const Id wrapper = module.fresh();
  const Id first = std::exchange(header.code.end()[-2].operands[1], again);
  const Id body = std::exchange(header.code.back().operands[0], wrapper);
  function.blocks.push_back(
      {wrapper,
       {{spv::OpSelectionMerge, 0, 0, {first, 0}, place, {0}},
        {spv::OpSwitch, 0, 0, {module.uint_constant(0), body}, place, {0, 1}}}});
  function.blocks.push_back({again, {{spv::OpBranch, 0, 0, {label}, place, {0}}}});
  sort_blocks(function);
}

}  // namespace

void move_vector_increments(Module& module) {
  const auto find_headers = [&](const Function& function) {
    Words headers;
    for (const Block& block : function.blocks) {
      if (is_at_risk(module, function, block)) headers.push_back(block.label);
    }
    return headers;
  };
  const auto has_none = [&](const Function& function) { return find_headers(function).empty(); };
  if (std::ranges::all_of(module.functions, has_none)) return;
  apply_passes(module, plain_control_flow());
  for (Function& function : module.functions) {
    for (const Id header : find_headers(function)) move_increment(module, function, header);
  }
}

}  // namespace crosskern::spirv
