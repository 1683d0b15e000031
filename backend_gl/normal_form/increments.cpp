// The third part of a `for`. An optimizer merges the end of the body into it, and a driver can run
// it after the body has left the loop. But that driver unrolls a loop with a `break` only if the
// counter changes there.
#include <algorithm>
#include <ranges>

#include "normal_form/normal_form.hpp"
#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/origins.hpp"

namespace crosskern::gl {
namespace {

using spirv::Block;
using spirv::Function;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Words;

template <class Of>
auto& block_of(Of& function, Id label) {
  return *std::ranges::find(function.blocks, label, &Block::label);
}

// Inner loops come first.
Words find_headers(const Function& function) {
  Words headers;
  for (const Block& block : std::views::reverse(function.blocks)) {
    if (is_loop_header(block)) headers.push_back(block.label);
  }
  return headers;
}

// What an increment does, other than to change its loop's own counters.
struct Effects {
  std::set<Id> variables;  // Numbers and vectors of this function that it sets as a whole.
  bool has_others = false;

  [[nodiscard]] bool are_none() const { return variables.empty() && !has_others; }
};

Effects find_effects(const Module& module, const Function& function, const Block& header,
                     const std::map<Id, Id>& counters) {
  const Instruction& merge = *merge_of(header);
  const std::set<Id> increment = reachable_blocks(function, merge[1], {header.label, merge[0]});
  const auto is_plain_local = [&](Id pointer) {
    const Instruction& type = module[module.pointee(pointer)];
    return type.op != spv::OpTypeStruct && !has_elements(type) && !is_narrow(module, type.result) &&
           std::ranges::any_of(function.blocks[0].code, [&](const Instruction& in) {
             return in.op == spv::OpVariable && in.result == pointer;
           });
  };
  Effects effects;
  for (const Block& block : function.blocks) {
    if (!increment.contains(block.label)) continue;
    for (const Instruction& in : std::span(block.code).first(block.code.size() - 1)) {
      if (in.op != spv::OpStore) {
        effects.has_others = effects.has_others || !only_reads(module, in);
      } else if (!counters.contains(in[0]) || counters.at(in[0]) != header.label) {
        if (is_plain_local(in[0])) {
          effects.variables.insert(in[0]);
        } else {
          effects.has_others = true;
        }
      }
    }
  }
  return effects;
}

// Whether only one block leads to `label`, and that one has no other choice than to `exit`.
bool has_one_way_in(const Function& function, Id label, Id exit) {
  std::size_t ways = 0;
  for (const Block& block : function.blocks) {
    const Words next = successors(block);
    if (std::ranges::count(next, label) == 0) continue;
    const auto is_either = [&](Id to) { return to == label || to == exit; };
    if (++ways > 1 || !std::ranges::all_of(next, is_either)) return false;
  }
  return ways == 1;
}

// Where the statements such as `i += 1` start that end the block.
auto find_last_steps(const Module& module, std::vector<Instruction>& code) {
  constexpr std::ptrdiff_t length = 3;
  auto first = code.end() - 1;
  for (; first - code.begin() >= length; first -= length) {
    const Instruction& load = first[-3];
    const Instruction& sum = first[-2];
    const Instruction& store = first[-1];
    const bool is_step = load.op == spv::OpLoad && spirv::is_local(module.storage(load[0])) &&
                         (sum.op == spv::OpIAdd || sum.op == spv::OpISub) &&
                         sum[0] == load.result && module.integer(sum[1]) &&
                         store.op == spv::OpStore && store.operands == Words{load[0], sum.result};
    const auto makes_pointer = [&](const Instruction& in) {
      return in.result == load[0] && in.op != spv::OpVariable;
    };
    if (!is_step || std::ranges::any_of(code, makes_pointer)) break;
  }
  return first;
}

void shorten(Module& module, Function& function, Id header, const std::map<Id, Id>& counters) {
  Instruction& merge = block_of(function, header).code.end()[-2];
  if (merge[1] == header || !has_one_way_in(function, merge[1], merge[0])) return;
  const std::set<Id> increment = reachable_blocks(function, merge[1], {header, merge[0]});
  const auto last = std::ranges::find_if(function.blocks, [&](const Block& block) {
    return increment.contains(block.label) && successors(block) == Words{header};
  });
  if (last == function.blocks.end()) return;
  const Effects effects = find_effects(module, function, block_of(function, header), counters);
  const auto steps = find_last_steps(module, last->code);
  if (effects.are_none() || (steps == last->code.end() - 1 && !effects.has_others)) return;
  Block rest{module.fresh(), {steps, last->code.end()}};
  last->code.erase(steps, last->code.end() - 1);
  merge.operands[1] = last->code.back().operands[0] = rest.label;
  function.blocks.insert(last + 1, std::move(rest));
}

const Block& test_of(const Function& function, const Block& header) {
  return block_of(function, successors(header)[0]);
}

bool has_early_exit(const Function& function, const Block& header) {
  return std::ranges::any_of(find_exits(function, header), [&](const Instruction* exit) {
    return exit != &test_of(function, header).code.back() || exit->op != spv::OpBranchConditional;
  });
}

// Whether its head compares with a constant, and each other exit is a plain `break` or `return`.
bool may_be_unrolled(const Module& module, const Function& function, const Block& header) {
  const auto compares_with_constant = [&](const Instruction& in) {
    return in.op >= spv::OpIEqual && in.op <= spv::OpSLessThanEqual &&
           (module.integer(in[0]) || module.integer(in[1]));
  };
  const auto is_plain_exit = [](const Instruction* exit) {
    return exit->op == spv::OpBranch || spirv::is_return(exit->op);
  };
  const Block& test = test_of(function, header);
  std::vector<const Instruction*> exits = find_exits(function, header);
  return test.code.back().op == spv::OpBranchConditional &&
         std::erase(exits, &test.code.back()) == 1 && std::ranges::all_of(exits, is_plain_exit) &&
         std::ranges::any_of(test.code, compares_with_constant);
}

// Each `break` notes the variables, and after the loop they get those values back.
void undo(Module& module, Function& function, Id header, const std::set<Id>& variables) {
  const Id merge = (*merge_of(block_of(function, header)))[0];
  const Id truth = module.bool_type();
  const Id broke = module.add_local(function, truth);
  std::map<Id, Id> notes;
  for (const Id variable : variables)
    notes[variable] = module.add_local(function, module.pointee(variable));
  const std::set<Id> loop = reachable_blocks(function, header, {merge});
  for (Block& block : function.blocks) {
    const Instruction end = block.code.back();
    std::vector<Instruction> code;
    const auto add = [&](spv::Op op, Id type, Words operands) {
      code.push_back(
          {op, type, type == 0 ? 0 : module.fresh(type), std::move(operands), end.place});
      return code.back().result;
    };
    const auto load = [&](Id from) { return add(spv::OpLoad, module.pointee(from), {from}); };
    const auto set_broke = [&](spv::Op constant) {
      add(spv::OpStore, 0, {broke, module.intern(constant, truth, {})});
    };
    if (block.label == merge) {
      for (const auto& [variable, note] : notes) {
        const Id type = module.pointee(variable);
        Id condition = load(broke);
        if (module[type].op == spv::OpTypeVector) {
          condition = add(spv::OpCompositeConstruct, module.shaped_like(type, truth),
                          Words(module[type][1], condition));
        }
        add(spv::OpStore, 0,
            {variable, add(spv::OpSelect, type, {condition, load(note), load(variable)})});
      }
      block.code.insert(block.code.begin(), code.begin(), code.end());
      code.clear();
    }
    if (loop.contains(block.label) && end.op == spv::OpBranch && end[0] == merge) {
      for (const auto& [variable, note] : notes) add(spv::OpStore, 0, {note, load(variable)});
      set_broke(spv::OpConstantTrue);
      block.code.insert(block.code.end() - 1, code.begin(), code.end());
    } else if (!loop.contains(block.label) && std::ranges::count(successors(block), header) > 0) {
      // The counters are set last, so that the loop's head can declare them.
      set_broke(spv::OpConstantFalse);
      const auto is_variable = [](const Instruction& in) { return in.op == spv::OpVariable; };
      block.code.insert(std::ranges::find_if_not(block.code, is_variable), code[0]);
    }
  }
}

}  // namespace

void shorten_increments(Module& module) {
  const std::map<Id, Id> counters = find_counters(module);
  for (Function& function : module.functions) {
    for (const Id header : find_headers(function)) shorten(module, function, header, counters);
    sort_blocks(function);
  }
}

std::set<Id> undo_late_increments(Module& module) {
  const std::map<Id, Id> counters = find_counters(module);
  std::set<Id> left;
  for (Function& function : module.functions) {
    for (const Id label : find_headers(function)) {
      const Block& header = block_of(function, label);
      if (!has_early_exit(function, header)) continue;
      const Effects effects = find_effects(module, function, header, counters);
      if (effects.are_none()) continue;
      if (!effects.has_others && may_be_unrolled(module, function, header)) {
        undo(module, function, label, effects.variables);
      } else {
        left.insert((*merge_of(header))[1]);
      }
    }
  }
  return left;
}

}  // namespace crosskern::gl
