// Symptoms: for phis, and for values that leave a loop or a switch, SPIRV-Cross writes copies that
// are undeclared or stale. A driver crashes on the phi of a bool in a loop's header.
#include <algorithm>
#include <unordered_map>

#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

Instruction store(Id variable, Id value, Place place) {
  return {spv::OpStore, 0, 0, {variable, value}, place, {0, 1}};
}

bool is_phi(const Instruction& in) { return in.op == spv::OpPhi; }

// The instructions that add a constant or take one away, by their results.
std::map<Id, Instruction> find_steps(const Module& module, const Function& function) {
  std::map<Id, Instruction> steps;
  for (const Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if ((in.op == spv::OpIAdd || in.op == spv::OpISub) && module.integer(in[1]))
        steps[in.result] = in;
    }
  }
  return steps;
}

// What a block gets at its end, for the phis after it.
struct Ending {
  std::vector<Instruction> copies;  // Of other phis, before any is stored: they may swap values.
  std::vector<Instruction> stores;
  std::vector<Instruction> steps;  // A driver unrolls a loop only if it ends in `i = i + 1`.
};

// The `wanted` phis become loads. Returns the variable of each.
std::map<Id, Id> demote_phis(Module& module, Function& function,
                             const std::function<bool(const Instruction&)>& wanted) {
  std::vector<Instruction> phis;
  for (const Block& block : function.blocks)
    std::ranges::copy_if(block.code, std::back_inserter(phis), wanted);
  if (phis.empty()) return {};
  std::map<Id, Id> variables;
  for (const Instruction& phi : phis) variables[phi.result] = module.add_local(function, phi.type);
  const std::map<Id, Instruction> steps = find_steps(module, function);
  std::map<Id, Ending> endings;
  for (const Instruction& phi : phis) {
    for (std::size_t i = 0; i < phi.operands.size(); i += 2) {
      Id value = phi[i];
      if (value == phi.result) continue;
      Ending& ending = endings[phi[i + 1]];
      const auto add = [&](std::vector<Instruction>& code, Instruction in) {
        value = in.result = module.fresh(in.type);
        code.push_back(std::move(in));
      };
      const bool counts = steps.contains(value) && steps.at(value)[0] == phi.result;
      if (counts) add(ending.steps, steps.at(value));
      if (variables.contains(value))
        add(ending.copies, {spv::OpCopyObject, phi.type, 0, {value}, phi.place, {0}});
      (counts ? ending.steps : ending.stores)
          .push_back(store(variables[phi.result], value, phi.place));
    }
  }
  for (Block& block : function.blocks) {
    for (Instruction& in : block.code) {
      if (wanted(in)) in = {spv::OpLoad, in.type, in.result, {variables[in.result]}, in.place, {0}};
    }
    std::ranges::stable_partition(block.code, is_phi);
    const Ending& ending = endings[block.label];
    for (const auto& more : {ending.copies, ending.stores, ending.steps}) {
      block.code.insert(block.code.end() - (merge_of(block) != nullptr ? 2 : 1), more.begin(),
                        more.end());
    }
  }
  return variables;
}

// The variable of such a phi gets its next value even on the way out of the loop.
std::set<Id> find_overtaken_phis(const Function& function) {
  std::set<Id> seen;
  std::set<Id> headers;
  for (const Block& block : function.blocks) {
    if (is_loop_header(block)) seen.insert(block.label);
    if (block.code.back().op == spv::OpBranch) continue;
    for (const Id next : successors(block)) {
      if (seen.contains(next)) headers.insert(next);
    }
  }
  std::set<Id> phis;
  for (const Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (is_phi(in) && headers.contains(block.label)) phis.insert(in.result);
    }
  }
  return phis;
}

// The variable for each value that another block uses, and that is not `held` in one already.
std::map<Id, Id> add_variables(Module& module, Function& function, const std::map<Id, Id>& held) {
  std::unordered_map<Id, Id> homes;
  std::map<Id, Id> variables;
  for (const Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (in.type != 0 && module.is_plain_data(in.type) && !module.is_storage_only(in.type) &&
          !held.contains(in.result))
        homes[in.result] = block.label;
      for (const std::uint16_t at : in.ids) {
        const auto home = homes.find(in[at]);
        if (home != homes.end() && home->second != block.label) variables[in[at]] = 0;
      }
    }
  }
  for (auto& [value, variable] : variables)
    variable = module.add_local(function, module.type_of(value));
  return variables;
}

// A value that is `held` is loaded for each use, as the source's own variable was.
void pass_in_variables(Module& module, Block& block, const std::map<Id, Id>& variables,
                       const std::map<Id, Id>& held) {
  std::vector<Instruction> code;
  std::map<Id, Id> at_hand;
  const std::size_t merges = merge_of(block) != nullptr ? 1 : 0;
  for (Instruction& in : block.code) {
    if (held.contains(in.result)) {
      module.decorations.erase(in.result);
      module.names.erase({in.result, whole});
      continue;
    }
    const auto load = [&](Id value, Id variable) {
      const Id type = module.type_of(value);
      const Id copy = module.fresh(type);
      code.insert(code.end() - static_cast<std::ptrdiff_t>(&in == &block.code.back() ? merges : 0),
                  {spv::OpLoad, type, copy, {variable}, in.place});
      return copy;
    };
    for (const std::uint16_t at : in.ids) {
      const Id value = in[at];
      if (held.contains(value)) {
        in.operands[at] = load(value, held.at(value));
      } else if (variables.contains(value)) {
        if (!at_hand.contains(value)) at_hand[value] = load(value, variables.at(value));
        in.operands[at] = at_hand[value];
      }
    }
    code.push_back(in);
    if (const auto variable = variables.find(in.result); variable != variables.end()) {
      code.push_back(store(variable->second, in.result, in.place));
      at_hand[in.result] = in.result;
    }
  }
  block.code = std::move(code);
}

}  // namespace

void demote_values(Module& module) {
  for (Function& function : module.functions) {
    const std::set<Id> overtaken = find_overtaken_phis(function);
    std::map<Id, Id> held = demote_phis(module, function, is_phi);
    for (const Id phi : overtaken) held.erase(phi);
    const std::map<Id, Id> variables = add_variables(module, function, held);
    for (Block& block : function.blocks) pass_in_variables(module, block, variables, held);
  }
}

void demote_carried_bools(Module& module) {
  const auto is_bool_phi = [&](const Instruction& in) {
    return is_phi(in) && holds_bool(module, in.type);
  };
  const auto carries_one = [&](const Block& block) {
    return is_loop_header(block) && std::ranges::any_of(block.code, is_bool_phi);
  };
  for (Function& function : module.functions) {
    if (std::ranges::any_of(function.blocks, carries_one))
      demote_phis(module, function, is_bool_phi);
  }
}

}  // namespace crosskern::spirv
