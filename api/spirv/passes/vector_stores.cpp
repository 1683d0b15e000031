// Symptom: after `x = a[i].z; a[1].z = 0;` on a local array, x is 0 where i is 1. A compiler makes
// a table of an array that only ever gets constants, and overlooks that one component gets two.
#include <algorithm>

#include "spirv/flow.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"
#include "spirv/possible_constants.hpp"
#include "spirv/values.hpp"

namespace crosskern::spirv {
namespace {

// The types of the local arrays and matrices that may be read where a variable picks, each with
// those variables.
std::map<Id, Words> find_picks(const Module& module, const std::map<Id, Path>& paths) {
  std::map<Id, Words> picked;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpStore || is_access_chain(in.op)) return;
    for (const std::uint16_t operand : in.ids) {
      if (!paths.contains(in[operand]) || !is_local(module.storage(in[operand]))) continue;
      const Path& path = paths.at(in[operand]);
      const Words types = types_along(module, path);
      for (std::size_t at = 1; at < path.size(); ++at) {
        if (module[types[at - 1]].op != spv::OpTypeVector && !module.integer(path[at]))
          picked[types[at - 1]].push_back(path[at]);
      }
    }
  });
  return picked;
}

// What comes from the counters of loops that end at no constant.
std::set<Id> find_open_counts(const Module& module, const PossibleConstants& constants) {
  const Values values(module);
  Words counters;
  for (const Function& function : module.functions) {
    for (const Block& header : function.blocks) {
      if (!is_loop_header(header)) continue;
      for (const Instruction* exit : find_exits(function, header)) {
        if (exit->op != spv::OpBranchConditional || constants.contains((*exit)[0])) continue;
        const Instruction& test = values.definition((*exit)[0]);
        if (test.op < spv::OpIEqual || test.op > spv::OpSLessThanEqual) continue;
        for (const Id side : test.operands) {
          const Instruction& made = values.definition(side);
          counters.push_back(made.op == spv::OpLoad ? made[0] : side);
        }
      }
    }
  }
  const Test passes_on = [](const Instruction& in) { return is_copy(in) || is_arithmetic(in); };
  return follow_takers(find_takers(module, passes_on), counters);
}

}  // namespace

void store_whole_vectors(Module& module) {
  const std::map<Id, Path> paths = find_paths(module);
  const std::map<Id, Words> picked = find_picks(module, paths);
  if (picked.empty()) return;
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpStore || !paths.contains(in[0]) || !is_local(module.storage(in[0])))
      return false;
    const Path& path = paths.at(in[0]);
    const Words types = types_along(module, path);
    return std::ranges::any_of(types, [&](Id type) { return picked.contains(type); }) &&
           path.size() > 2 && module[types[path.size() - 2]].op == spv::OpTypeVector;
  };
  if (!has_instruction(module, wanted)) return;
  const PossibleConstants constants(module);
  const auto may_be_constant = [&](Id value) { return constants.contains(value); };
  const std::set<Id> open_counts = find_open_counts(module, constants);
  const auto may_be_unrolled = [&](Id index) {
    return may_be_constant(index) && !open_counts.contains(index);
  };
  const auto may_be_in_registers = [&](Id type) {
    return !is_long(module, type) &&
           (!picked.contains(type) || std::ranges::all_of(picked.at(type), may_be_unrolled));
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Path& path = paths.at(in[0]);
    Math m(module, b);
    // A number that is hidden rules the table out. In memory, that costs far less than the whole
    // vector. In registers, once the loops are unrolled, the whole vector costs nothing.
    const bool is_fixed = std::ranges::all_of(std::span(path).subspan(1), may_be_constant);
    const bool wants_whole =
        is_fixed && (may_be_constant(in[1]) ||
                     std::ranges::all_of(types_along(module, path), may_be_in_registers));
    if (!wants_whole && m.width(in[1]) >= 32) {
      Words operands = in.operands;
      operands[1] = conceal(m, in[1]);
      b.op(spv::OpStore, 0, operands);
      return;
    }
    const Id vector = point_along(module, b, std::span(path).first(path.size() - 1));
    Words numbers = m.components(b.load(vector));
    for (std::uint32_t i = 0; i < numbers.size(); ++i)
      numbers[i] = m.pick(path.back(), i, in[1], numbers[i]);
    b.store(vector, m.compose(numbers));
  });
}

}  // namespace crosskern::spirv
