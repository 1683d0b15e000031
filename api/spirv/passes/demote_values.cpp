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

// All of a block's `wanted` phis become loads before anything is stored again, so they may swap
// values.
void demote_phis(Module& module, Function& function,
                 const std::function<bool(const Instruction&)>& wanted) {
  std::vector<Instruction> phis;
  for (const Block& block : function.blocks)
    std::ranges::copy_if(block.code, std::back_inserter(phis), wanted);
  std::map<Id, Id> variables;
  std::map<Id, std::vector<Instruction>> stores;  // By the block that they end.
  for (const Instruction& phi : phis) {
    const Id variable = variables[phi.result] = module.add_local(function, phi.type);
    for (std::size_t i = 0; i < phi.operands.size(); i += 2)
      stores[phi[i + 1]].push_back(store(variable, phi[i], phi.place));
  }
  for (Block& block : function.blocks) {
    for (Instruction& in : block.code) {
      if (wanted(in)) in = {spv::OpLoad, in.type, in.result, {variables[in.result]}, in.place, {0}};
    }
    std::ranges::stable_partition(block.code, is_phi);
    block.code.insert(block.code.end() - (merge_of(block) != nullptr ? 2 : 1),
                      stores[block.label].begin(), stores[block.label].end());
  }
}

// The variable for each value that another block uses.
std::map<Id, Id> add_variables(Module& module, Function& function) {
  std::unordered_map<Id, Id> homes;
  std::map<Id, Id> variables;
  for (const Block& block : function.blocks) {
    for (const Instruction& in : block.code) {
      if (in.type != 0 && module.is_plain_data(in.type) && !module.is_storage_only(in.type))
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

void pass_in_variables(Module& module, Block& block, const std::map<Id, Id>& variables) {
  std::vector<Instruction> code;
  std::map<Id, Id> at_hand;
  const std::size_t merges = merge_of(block) != nullptr ? 1 : 0;
  for (Instruction& in : block.code) {
    for (const std::uint16_t at : in.ids) {
      const auto variable = variables.find(in[at]);
      if (variable == variables.end()) continue;
      Id& copy = at_hand[in[at]];
      if (copy == 0) {
        const Id type = module.type_of(in[at]);
        copy = module.fresh(type);
        code.insert(
            code.end() - static_cast<std::ptrdiff_t>(&in == &block.code.back() ? merges : 0),
            {spv::OpLoad, type, copy, {variable->second}, in.place});
      }
      in.operands[at] = copy;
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
    demote_phis(module, function, is_phi);
    const std::map<Id, Id> variables = add_variables(module, function);
    for (Block& block : function.blocks) pass_in_variables(module, block, variables);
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
