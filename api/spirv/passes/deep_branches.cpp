// Symptom: a driver ignores the conditions of branches that are nested over 80 deep. Its compiler
// nests more than the shader does: what follows a `return`, `break` or `continue`, each case of a
// switch, and each round of an unrolled loop that may end early.
//
// A function then becomes a row of branches over a variable that names the block to run next:
//
//   if (next == A) { A's code; next = B or C; }
//   if (next == B) do { the same for the blocks of B's loop } while (next == B);
//   if (next == C) { C's code; next = none; }
#include <algorithm>
#include <utility>

#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/values.hpp"

namespace crosskern::spirv {
namespace {

// That leaves room for later passes, and for the 32 rounds that the driver unrolls by itself.
constexpr std::size_t most_levels = 44;

// At least as many levels as a compiler makes of a function and those that it calls.
class Depths {
 public:
  explicit Depths(const Module& module) : module_(module) {}

  std::size_t of(Id id) {
    if (!known_.contains(id)) {
      const auto is_it = [&](const Function& each) { return each.head.result == id; };
      const std::size_t depth = measure(*std::ranges::find_if(module_.functions, is_it));
      known_[id] = depth;
    }
    return known_[id];
  }

 private:
  struct Construct {
    Id merge = 0;
    Id continues_at = 0;
    std::size_t levels = 0;
  };

  std::size_t measure(Function function) {
    sort_blocks(function);
    std::vector<Construct> open{{}};
    std::size_t deepest = 0;
    for (const Block& block : function.blocks) {
      if (open.back().merge == block.label) open.pop_back();
      std::size_t depth = 0;
      for (const Construct& each : open) depth += each.levels;
      for (const Instruction& in : block.code)
        deepest = std::max(deepest, depth + (in.op == spv::OpFunctionCall ? of(in[0]) : 0));
      const Words targets = successors(block);
      if (is_return(block.code.back().op)) ++open.front().levels;
      for (Construct& each : open) {
        const bool breaks = &each != &open.back() && std::ranges::count(targets, each.merge) > 0;
        if (breaks || std::ranges::count(targets, each.continues_at) > 0) ++each.levels;
      }
      if (const Instruction* merge = merge_of(block)) {
        const bool is_switch = block.code.back().op == spv::OpSwitch;
        open.push_back({(*merge)[0], is_loop_header(block) ? (*merge)[1] : 0,
                        is_switch ? std::set(targets.begin(), targets.end()).size() : 1});
      }
    }
    return deepest;
  }

  const Module& module_;
  std::map<Id, std::size_t> known_;
};

// Values must have been demoted.
class Flattener {
 public:
  Flattener(Module& module, Function& function) : module_(module), function_(function) {}

  void run() {
    const Id type = function_.head.type;
    next_ = module_.add_local(function_, module_.uint_type());
    if (module_[type].op != spv::OpTypeVoid) result_ = module_.add_local(function_, type);
    sort_blocks(function_);
    const std::vector<Block> blocks = std::exchange(function_.blocks, {});
    add_code(blocks[0]);
    add_row(std::span(blocks).subspan(1));
    if (result_ == 0) {
      add(spv::OpReturn, 0, {});
    } else {
      add(spv::OpReturnValue, 0, {add(spv::OpLoad, type, {result_})});
    }
  }

 private:
  Id add(spv::Op op, Id type, Words operands) {
    const Id result = type == 0 ? 0 : module_.fresh(type);
    function_.blocks.back().code.push_back({op, type, result, std::move(operands), place_});
    return result;
  }
  void go_on_at(Id label) {
    add(spv::OpBranch, 0, {label});
    function_.blocks.push_back({label});
  }
  Id is_next(Id label) {
    return add(spv::OpIEqual, module_.bool_type(),
               {add(spv::OpLoad, module_.uint_type(), {next_}), module_.uint_constant(label)});
  }
  // Returns the label that must follow the branch's code.
  Id open_branch(Id when_next, Id then) {
    const Id after = module_.fresh();
    const Id is_due = is_next(when_next);
    add(spv::OpSelectionMerge, 0, {after, 0});
    add(spv::OpBranchConditional, 0, {is_due, then, after});
    return after;
  }

  void add_code(Block block) {
    const Instruction end = block.code.back();
    place_ = end.place;
    block.code.resize(block.code.size() - (merge_of(block) != nullptr ? 2 : 1));
    const Id chosen = select_target(module_, end, block.code, [](Id label) { return label; });
    function_.blocks.push_back(std::move(block));
    if (end.op == spv::OpReturnValue) add(spv::OpStore, 0, {result_, end[0]});
    add(spv::OpStore, 0, {next_, chosen});
  }

  void add_block(const Block& block) {
    const Id after = open_branch(block.label, block.label);
    add_code(block);
    go_on_at(after);
  }

  void add_loop(std::span<const Block> loop) {
    const Id header = module_.fresh();
    const Id latch = module_.fresh();
    const Id merge = module_.fresh();
    const Id after = open_branch(loop[0].label, header);
    function_.blocks.push_back({header});
    add(spv::OpLoopMerge, 0, {merge, latch, 0});
    go_on_at(module_.fresh());
    add_block(loop[0]);
    add_row(loop.subspan(1));
    go_on_at(latch);
    add(spv::OpBranchConditional, 0, {is_next(loop[0].label), header, merge});
    function_.blocks.push_back({merge});
    go_on_at(after);
  }

  void add_row(std::span<const Block> blocks) {
    for (auto first = blocks.begin(); first != blocks.end();) {
      if (is_loop_header(*first)) {
        const auto end =
            std::ranges::find(first, blocks.end(), (*merge_of(*first))[0], &Block::label);
        add_loop({std::exchange(first, end), end});
      } else {
        add_block(*first++);
      }
    }
  }

  Module& module_;
  Function& function_;
  Id next_ = 0;
  Id result_ = 0;
  Place place_;
};

// Whether it is `for (i = A; i < B; i += C)` with constants, in any such comparison and step, and
// has no other exit.
bool only_counts(const Module& module, const Values& values, const Function& function,
                 const Block& header) {
  const auto is_literal = [&](Id id) { return module.integer(id).has_value(); };
  // The variable in an operation on it and a constant, or 0.
  const auto counter_in = [&](Id result) -> Id {
    const Instruction& in = values.definition(result);
    if (!is_arithmetic(in) || in.operands.size() != 2 || is_literal(in[0]) == is_literal(in[1]))
      return 0;
    const Instruction& load = values.definition(in[is_literal(in[0]) ? 1 : 0]);
    return load.op == spv::OpLoad && values.definition(load[0]).op == spv::OpVariable ? load[0] : 0;
  };
  const std::vector<const Instruction*> exits = find_exits(function, header);
  if (exits.size() != 1 || exits[0]->op != spv::OpBranchConditional) return false;
  const Id counter = counter_in((*exits[0])[0]);
  if (counter == 0) return false;
  std::vector<const Instruction*> writes = values.users(counter);
  std::erase_if(writes, [](const Instruction* in) { return in->op == spv::OpLoad; });
  const auto starts = [&](const Instruction* in) {
    return in->op == spv::OpStore && is_literal((*in)[1]);
  };
  const auto steps = [&](const Instruction& in) {
    return in.op == spv::OpStore && in[0] == counter && counter_in(in[1]) == counter;
  };
  const auto increment = std::ranges::find(function.blocks, (*merge_of(header))[1], &Block::label);
  return writes.size() == 2 && std::ranges::any_of(writes, starts) &&
         std::ranges::any_of(increment->code, steps);
}

// The driver then unrolls only short ones.
void drop_unrolling_past_exits(Module& module) {
  const auto asks_to_unroll = [](const Instruction& in) {
    return in.op == spv::OpLoopMerge && (in[2] & spv::LoopControlUnrollMask) != 0;
  };
  if (!has_instruction(module, asks_to_unroll)) return;
  const Values values(module);
  for (Function& function : module.functions) {
    for (Block& header : function.blocks) {
      if (is_loop_header(header) && asks_to_unroll(*merge_of(header)) &&
          !only_counts(module, values, function, header))
        header.code.end()[-2].operands[2] ^= spv::LoopControlUnrollMask;
    }
  }
}

bool is_deep(Module& module) { return Depths(module).of(module.entry().head.result) > most_levels; }

Module flattened(Module module) {
  // Variables must hold every value that passes between blocks.
  for (const Instruction& type : module.globals()) {
    if ((type.op == spv::OpTypeInt || type.op == spv::OpTypeFloat) &&
        module.is_storage_only(type.result))
      module.capabilities.insert(capability_for(type));
  }
  apply_passes(module, {{"sink_pointers_and_images", sink_pointers_and_images},
                        {"demote_values", demote_values}});
  for (Function& function : module.functions) {
    if (function.blocks.size() > 1) Flattener(module, function).run();
  }
  return module;
}

}  // namespace

void flatten_deep_branches(Module& module) {
  drop_unrolling_past_exits(module);
  if (!is_deep(module)) return;
  Module flat = flattened(module);
  if (is_deep(flat)) {  // Each call from a branch is still a level.
    apply_passes(module, {{"inline_calls", inline_calls}});
    flat = flattened(module);
  }
  module = std::move(flat);
}

}  // namespace crosskern::spirv
