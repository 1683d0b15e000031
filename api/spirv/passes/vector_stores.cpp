// Symptom: after `x = a[i].z; a[1].z = 0;` on a local array, x is 0 where i is 1.
#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"

namespace crosskern::spirv {
namespace {

// The types of the local arrays from which a variable picks.
std::set<Id> find_picked_arrays(const Module& module, const std::map<Id, Path>& paths) {
  std::set<Id> arrays;
  for (const auto& [pointer, path] : paths) {
    if (!is_local(module.storage(pointer))) continue;
    const Words types = types_along(module, path);
    for (std::size_t at = 1; at < path.size(); ++at) {
      if (is_array(module[types[at - 1]].op) && !module.integer(path[at]))
        arrays.insert(types[at - 1]);
    }
  }
  return arrays;
}

}  // namespace

void store_whole_vectors(Module& module) {
  const std::map<Id, Path> paths = find_paths(module);
  const std::set<Id> picked = find_picked_arrays(module, paths);
  const auto wanted = [&](const Instruction& in) {
    if (in.op != spv::OpStore || !paths.contains(in[0]) || !is_local(module.storage(in[0])))
      return false;
    const Path& path = paths.at(in[0]);
    const Words types = types_along(module, path);
    return std::ranges::any_of(types, [&](Id type) { return picked.contains(type); }) &&
           path.size() > 2 && module[types[path.size() - 2]].op == spv::OpTypeVector;
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Path& path = paths.at(in[0]);
    const Id vector = point_along(module, b, std::span(path).first(path.size() - 1));
    Math m(module, b);
    Words numbers = m.components(b.load(vector));
    for (std::uint32_t i = 0; i < numbers.size(); ++i)
      numbers[i] = m.pick(path.back(), i, in[1], numbers[i]);
    b.store(vector, m.compose(numbers));
  });
}

}  // namespace crosskern::spirv
