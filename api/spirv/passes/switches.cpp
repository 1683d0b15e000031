// Symptoms: SPIRV-Cross sees a fall-through only if it follows no branch, and writes some switches
// as loops, which then catch the `continue` of the loop around them. Where lanes share a case but
// not its selector, a driver's subgroup operations disagree on whether they are together.
//
// Such a switch becomes a row of plain ones over a variable that names what is to run next:
//
//   switch (selector) { the cases that nothing falls into; the others only set `next` }
//   switch (next) { the cases that those fall into, and so on }
//   if (next == a number for `continue`) continue;
//
// A fall-through sets `next` and breaks. The loop's `break` is treated like its `continue`. Where
// the selector is not 32 bits wide, or lanes must share one, the first switch is over `next` too.
#include <algorithm>
#include <utility>

#include "spirv/flow.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

bool joins_lanes(const Module& module, const Instruction& in) {
  return is_subgroup_operation(in.op) ||
         (in.op == spv::OpControlBarrier && module.integer(in[0]) == spv::ScopeSubgroup);
}

class SwitchRewriter {
 public:
  SwitchRewriter(Module& module, Function& function, Id header)
      : module_(module),
        function_(function),
        header_(header),
        original_(block(header).code.back()),
        merge_((*merge_of(block(header)))[0]) {
    find_loop_exits();
    find_cases();
  }

  [[nodiscard]] bool is_plain() const {
    const bool mixes = mixes_selectors();
    const auto ends_plainly = [&](const Case& each) {
      const Instruction& end = block(each.label).code.back();
      return each.leaves_to.empty() || (!mixes && each.blocks.size() == 1 &&
                                        end.op == spv::OpBranch && !is_loop_exit(end[0]));
    };
    return has_plain_selector() && std::ranges::all_of(cases_, ends_plainly) &&
           std::ranges::none_of(successors(block(header_)),
                                [&](Id to) { return is_loop_exit(to); });
  }

  // Whether lanes with different selectors may meet at a subgroup operation, or at a call.
  [[nodiscard]] bool mixes_selectors() const {
    if (module_.integer(original_[0])) return false;
    Words entries = successors(block(header_));
    entries.push_back(original_[1]);  // Many selectors lead to the default.
    for (const Case& each : cases_)
      entries.insert(entries.end(), each.leaves_to.begin(), each.leaves_to.end());
    const auto may_meet = [&](const Instruction& in) {
      return in.op == spv::OpFunctionCall || joins_lanes(module_, in);
    };
    return std::ranges::any_of(cases_, [&](const Case& each) {
      return std::ranges::count(entries, each.label) > 1 &&
             std::ranges::any_of(each.blocks, [&](Id label) {
               return std::ranges::any_of(block(label).code, may_meet);
             });
    });
  }

  void rewrite() {
    next_ = module_.add_local(function_, module_.uint_type());
    std::vector<Case> remaining = cases_;
    Id start = module_.fresh();
    bool keeps_selector = has_plain_selector() && !mixes_selectors();
    choose_case(start, keeps_selector);
    while (!remaining.empty() || keeps_selector) {
      std::set<Id> fallen_into;
      for (const Case& each : remaining)
        fallen_into.insert(each.leaves_to.begin(), each.leaves_to.end());
      const auto later = std::ranges::stable_partition(
          remaining, [&](const Case& each) { return !fallen_into.contains(each.label); });
      start = add_switch(start, {remaining.begin(), later.begin()},
                         std::exchange(keeps_selector, false));
      remaining.erase(remaining.begin(), later.begin());
    }
    for (const Id exit : loop_exits_) {
      if (numbers_.contains(exit)) start = add_exit(start, exit);
    }
    added_.push_back({start, {branch(merge_)}});
    for (const Case& each : cases_) {
      std::erase_if(function_.blocks,
                    [&](const Block& old) { return each.blocks.contains(old.label); });
    }
    function_.blocks.insert(std::ranges::find(function_.blocks, header_, &Block::label) + 1,
                            added_.begin(), added_.end());
  }

 private:
  struct Case {
    Id label = 0;
    std::set<Id> blocks;
    std::set<Id> leaves_to;  // The next case, or exits of the loop around the switch.
  };

  Block& block(Id label) const {
    return *std::ranges::find(function_.blocks, label, &Block::label);
  }
  bool has_plain_selector() const { return module_.width(module_.type_of(original_[0])) == 32; }
  bool is_loop_exit(Id label) const { return std::ranges::count(loop_exits_, label) > 0; }
  Instruction make(spv::Op op, Id type, Words operands) {
    return {op, type, type == 0 ? 0 : module_.fresh(type), std::move(operands), original_.place};
  }
  Instruction branch(Id to) { return make(spv::OpBranch, 0, {to}); }
  std::uint32_t number(Id label) {
    return numbers_.try_emplace(label, numbers_.size()).first->second;
  }

  // The blocks are sorted, so the last loop that starts before the switch and ends after it is
  // the innermost around it.
  void find_loop_exits() {
    std::vector<Words> open;
    for (const Block& each : function_.blocks) {
      if (!open.empty() && open.back()[0] == each.label) open.pop_back();
      if (each.label == header_) break;
      if (is_loop_header(each)) open.push_back({(*merge_of(each))[0], (*merge_of(each))[1]});
    }
    if (!open.empty()) loop_exits_ = open.back();
    std::erase(loop_exits_, merge_);
  }

  void find_cases() {
    const Words targets = successors(block(header_));
    std::set<Id> ends{merge_};
    ends.insert(loop_exits_.begin(), loop_exits_.end());
    for (const Id label : targets) {
      if (ends.insert(label).second) cases_.push_back({label});
    }
    for (Case& each : cases_) {
      each.blocks = reachable_blocks(function_, each.label, ends);
      for (const Block& inside : function_.blocks) {
        if (!each.blocks.contains(inside.label)) continue;
        for (const Id to : successors(inside)) {
          if (!each.blocks.contains(to) && to != merge_) each.leaves_to.insert(to);
        }
      }
    }
  }

  void choose_case(Id then, bool keeps_selector) {
    std::vector<Instruction> code;
    const Id chosen = keeps_selector ? module_.uint_constant(number(merge_))
                                     : select_target(module_, original_, code,
                                                     [this](Id label) { return number(label); });
    code.push_back(make(spv::OpStore, 0, {next_, chosen}));
    code.push_back(branch(then));
    std::vector<Instruction>& header = block(header_).code;
    header.resize(header.size() - 2);
    header.insert(header.end(), code.begin(), code.end());
  }

  // Notes where the work was going, and leaves the switch.
  Block detour(Id to, Id after) {
    const Instruction note = make(spv::OpStore, 0, {next_, module_.uint_constant(number(to))});
    return {module_.fresh(), {note, branch(after)}};
  }

  void switch_on_next(Id label, std::span<const Case> cases, Id after) {
    const Instruction next = make(spv::OpLoad, module_.uint_type(), {next_});
    Instruction choice = make(spv::OpSwitch, 0, {next.result, after});
    choice.ids = {0, 1};
    for (const Case& each : cases) {
      choice.operands.insert(choice.operands.end(), {number(each.label), each.label});
      choice.ids.push_back(static_cast<std::uint16_t>(choice.operands.size() - 1));
    }
    added_.push_back({label, {next, make(spv::OpSelectionMerge, 0, {after, 0}), choice}});
  }

  void switch_on_selector(Id label, std::span<const Case> cases, Id after) {
    Instruction choice = original_;
    std::map<Id, Id> targets{{merge_, after}};
    for (const Case& each : cases) targets[each.label] = each.label;
    for (const std::size_t at : target_operands(choice)) {
      if (!targets.contains(choice[at]))
        targets[choice[at]] = added_.emplace_back(detour(choice[at], after)).label;
      choice.operands[at] = targets[choice[at]];
    }
    added_.push_back({label, {make(spv::OpSelectionMerge, 0, {after, 0}), choice}});
  }

  // Returns the label of the block that follows.
  Id add_switch(Id label, std::span<const Case> cases, bool keeps_selector) {
    const Id after = module_.fresh();
    keeps_selector ? switch_on_selector(label, cases, after) : switch_on_next(label, cases, after);
    for (const Case& each : cases) {
      for (const Block& inside : function_.blocks) {
        if (each.blocks.contains(inside.label)) add_block(inside, each, after);
      }
    }
    return after;
  }

  // Each way out of the case now leads to `after`, and says where it was going.
  void add_block(Block inside, const Case& owner, Id after) {
    std::vector<Block> detours;
    Instruction& end = inside.code.back();
    for (const std::size_t at : target_operands(end)) {
      const Id to = end[at];
      if (to == merge_) end.operands[at] = after;
      if (!owner.leaves_to.contains(to)) continue;
      end.operands[at] = detours.emplace_back(detour(to, after)).label;
    }
    // A branch that left the construct needed no merge block. One between two inner blocks does.
    if (end.op == spv::OpBranchConditional && !detours.empty() && merge_of(inside) == nullptr) {
      const Id goes_on = end[1] == detours[0].label ? end[2] : end[1];
      const Id joined = module_.fresh();
      std::ranges::replace(end.operands.begin() + 1, end.operands.begin() + 3, goes_on, joined);
      inside.code.insert(inside.code.end() - 1, make(spv::OpSelectionMerge, 0, {joined, 0}));
      detours.insert(detours.begin(), {joined, {branch(goes_on)}});
    }
    added_.push_back(std::move(inside));
    added_.insert(added_.end(), detours.begin(), detours.end());
  }

  Id add_exit(Id label, Id exit) {
    const Id leave = module_.fresh();
    const Id after = module_.fresh();
    const Instruction next = make(spv::OpLoad, module_.uint_type(), {next_});
    const Instruction wanted = make(spv::OpIEqual, module_.bool_type(),
                                    {next.result, module_.uint_constant(number(exit))});
    added_.push_back({label,
                      {next, wanted, make(spv::OpSelectionMerge, 0, {after, 0}),
                       make(spv::OpBranchConditional, 0, {wanted.result, leave, after})}});
    added_.push_back({leave, {branch(exit)}});
    return after;
  }

  Module& module_;
  Function& function_;
  Id header_;
  Instruction original_;
  Id merge_;
  Words loop_exits_;  // The merge block and continue target of the loop around the switch.
  std::vector<Case> cases_;
  Id next_ = 0;
  std::map<Id, std::uint32_t> numbers_;
  std::vector<Block> added_;
};

// Inner switches come first, since their `continue` is then one of the outer switch.
Words find_switches(Function& function) {
  sort_blocks(function);
  Words headers;
  for (const Block& block : function.blocks) {
    if (block.code.back().op == spv::OpSwitch) headers.push_back(block.label);
  }
  std::ranges::reverse(headers);
  return headers;
}

void rewrite_switches(Module& module, bool also_mixed) {
  for (Function& function : module.functions) {
    for (const Id header : find_switches(function)) {
      SwitchRewriter rewriter(module, function, header);
      if (rewriter.is_plain() && !(also_mixed && rewriter.mixes_selectors())) continue;
      rewriter.rewrite();
      sort_blocks(function);
    }
  }
}

}  // namespace

std::vector<Pass> plain_control_flow(bool unmixes_cases) {
  return {{"sink_pointers_and_images", sink_pointers_and_images},
          {"demote_values", demote_values},
          {"separate_loop_headers", separate_loop_headers},
          {"simplify_switches", [=](Module& module) { rewrite_switches(module, unmixes_cases); }},
          {"demote_values", demote_values}};  // For the code that has left the loops' headers.
}

void simplify_nested_switches(Module& module) {
  const auto is_switch = [](const Block& block) { return block.code.back().op == spv::OpSwitch; };
  const auto may_continue_in_nested_switch = [&](const Function& function) {
    return std::ranges::any_of(function.blocks, is_loop_header) &&
           std::ranges::count_if(function.blocks, is_switch) > 1;
  };
  if (std::ranges::any_of(module.functions, may_continue_in_nested_switch))
    apply_passes(module, plain_control_flow());
}

void unmix_cases(Module& module) {
  if (!has_instruction(module, [&](const Instruction& in) { return joins_lanes(module, in); }))
    return;
  const auto has_mixed_case = [&](Function function) {
    return std::ranges::any_of(find_switches(function), [&](Id header) {
      return SwitchRewriter(module, function, header).mixes_selectors();
    });
  };
  if (std::ranges::any_of(module.functions, has_mixed_case))
    apply_passes(module, plain_control_flow(true));
}

}  // namespace crosskern::spirv
