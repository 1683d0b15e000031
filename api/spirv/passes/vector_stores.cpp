// Symptom: after `x = a[i].z; a[1].z = 0;` on a local array, x is 0 where i is 1. A compiler makes
// a table of an array that only ever gets constants, and overlooks that one component gets two.
#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::spirv {
namespace {

// The types of the local arrays and matrices that may be read where a variable picks.
std::set<Id> find_picked_types(const Module& module, const std::map<Id, Path>& paths) {
  std::set<Id> picked;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpStore || is_access_chain(in.op)) return;
    for (const std::uint16_t operand : in.ids) {
      if (!paths.contains(in[operand]) || !is_local(module.storage(in[operand]))) continue;
      const Path& path = paths.at(in[operand]);
      const Words types = types_along(module, path);
      for (std::size_t at = 1; at < path.size(); ++at) {
        if (module[types[at - 1]].op != spv::OpTypeVector && !module.integer(path[at]))
          picked.insert(types[at - 1]);
      }
    }
  });
  return picked;
}

}  // namespace

void store_whole_vectors(Module& module) {
  const std::map<Id, Path> paths = find_paths(module);
  const std::set<Id> picked = find_picked_types(module, paths);
  if (picked.empty()) return;
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpStore || !paths.contains(in[0]) || !is_local(module.storage(in[0])))
      return false;
    const Path& path = paths.at(in[0]);
    const Words types = types_along(module, path);
    return std::ranges::any_of(types, [&](Id type) { return picked.contains(type); }) &&
           path.size() > 2 && module[types[path.size() - 2]].op == spv::OpTypeVector;
  };
  const PossibleConstants constants(module);
  const auto may_be_constant = [&](Id value) { return constants.contains(value); };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Path& path = paths.at(in[0]);
    Math m(module, b);
    // A number that is hidden rules the table out, and costs far less than the whole vector.
    const bool may_fill_table =
        may_be_constant(in[1]) && std::ranges::all_of(std::span(path).subspan(1), may_be_constant);
    if (!may_fill_table && m.width(in[1]) >= 32) {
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
