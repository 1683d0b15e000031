// Symptom: a compiler keeps the condition of its instruction for reductions in a register that all
// lanes share, but the instruction reads a lane's own of that number. So it may be skipped. In a
// branch that lanes seem to take apart, no such register is used.
#include <algorithm>

#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

bool is_reduction(const Module& module, const Instruction& in) {
  if (in.op < spv::OpGroupNonUniformIAdd || in.op > spv::OpGroupNonUniformBitwiseXor ||
      in.op == spv::OpGroupNonUniformIMul || is_real(module, in.type)) {
    return false;
  }
  constexpr std::int64_t all_lanes = 32;
  return in[1] == spv::GroupOperationReduce || (in[1] == spv::GroupOperationClusteredReduce &&
                                                module.integer(in[3]).value_or(0) >= all_lanes);
}

// It holds in every lane, but a compiler must expect them to differ.
Id lanes_truth(Module& module, Builder& b) {
  Math m(module, b);
  const Id lane = b.built_in(spv::BuiltInSubgroupLocalInvocationId, 1);
  const Id zero = m.op(spv::OpBitwiseAnd, lane, conceal(m, module.uint_constant(0)));
  return m.test_with(spv::OpIEqual, zero, 0);
}

// Lanes that skipped a loop must have work left. If they only ended, the others would count as
// staying together.
bool writes_after(const Module& module, const Function& function, Id merge) {
  const std::set<Id> later = reachable_blocks(function, merge, {});
  const auto writes = [&](const Instruction& in) {
    return in.op == spv::OpImageWrite || (is_atomic(in.op) && in.op != spv::OpAtomicLoad) ||
           (in.op == spv::OpStore && !is_local(module.storage(in[0])) &&
            module.storage(in[0]) != spv::StorageClassWorkgroup);
  };
  return std::ranges::any_of(function.blocks, [&](const Block& block) {
    return later.contains(block.label) && std::ranges::any_of(block.code, writes);
  });
}

// The headers of the innermost loops that can take the branch for their reductions, which then
// costs next to nothing. `inside` gets those reductions.
std::set<Id> find_loops(const Module& module, const Function& function, std::set<Id>& inside) {
  std::set<Id> headers;
  // An inner loop's header follows that of the outer one.
  for (auto header = function.blocks.rbegin(); header != function.blocks.rend(); ++header) {
    if (!is_loop_header(*header)) continue;
    const Id merge = (*merge_of(*header))[0];
    const std::set<Id> loop = reachable_blocks(function, header->label, {merge});
    std::set<Id> found;
    for (const Block& block : function.blocks) {
      if (!loop.contains(block.label)) continue;
      for (const Instruction& in : block.code) {
        if (is_reduction(module, in) && !inside.contains(in.result)) found.insert(in.result);
      }
    }
    if (found.empty() || !writes_after(module, function, merge) || lets_values_out(function, loop))
      continue;
    headers.insert(header->label);
    inside.merge(found);
  }
  return headers;
}

// Values must have been demoted.
void branch_around_loop(Module& module, Function& function, Id header, Id truth) {
  const auto find = [&](Id label) {
    return std::ranges::find(function.blocks, label, &Block::label);
  };
  const Id merge = (*merge_of(*find(header)))[0];
  const std::set<Id> loop = reachable_blocks(function, header, {merge});
  const Id before = module.fresh();
  const Id done = module.fresh();
  const Id after = module.fresh();
  for (Block& block : function.blocks) {
    const bool is_inside = loop.contains(block.label);
    for (Instruction& in : block.code) {
      for (const std::uint16_t at : in.ids) {
        if (in[at] == (is_inside ? merge : header)) in.operands[at] = is_inside ? done : before;
      }
    }
  }
  const Place place = find(header)->code.back().place;
  const Id taken = module.fresh(module.bool_type());
  function.blocks.insert(
      find(header), {before,
                     {{spv::OpLoad, module.bool_type(), taken, {truth}, place},
                      {spv::OpSelectionMerge, 0, 0, {after, 0}, place, {0}},
                      {spv::OpBranchConditional, 0, 0, {taken, header, after}, place, {1, 2}}}});
  function.blocks.insert(find(merge), {{done, {{spv::OpBranch, 0, 0, {after}, place, {0}}}},
                                       {after, {{spv::OpBranch, 0, 0, {merge}, place, {0}}}}});
}

}  // namespace

void branch_around_reductions(Module& module) {
  const auto reduces = [&](const Block& block) {
    return std::ranges::any_of(block.code,
                               [&](const Instruction& in) { return is_reduction(module, in); });
  };
  const auto may_reduce_in_loop = [&](const Function& function) {
    return std::ranges::any_of(function.blocks, is_loop_header) &&
           std::ranges::any_of(function.blocks, reduces);
  };
  std::set<Id> in_loops;
  if (std::ranges::any_of(module.functions, may_reduce_in_loop)) {
    apply_passes(module, {{"sink_pointers_and_images", sink_pointers_and_images},
                          {"demote_values", demote_values}});
    const Id truth = module.add_variable(module.bool_type(), spv::StorageClassPrivate);
    prepend_to_entry(module, [&](Builder& b) { b.store(truth, lanes_truth(module, b)); });
    module.renew_ids();
    for (Function& function : module.functions) {
      for (const Id header : find_loops(module, function, in_loops))
        branch_around_loop(module, function, header, truth);
    }
  }
  const auto wanted = [&](const Instruction& in) {
    return is_reduction(module, in) && !in_loops.contains(in.result);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    b.when(
        lanes_truth(module, b), [&] { return b.op(in.op, in.type, in.operands); }, in.result);
  });
}

}  // namespace crosskern::spirv
