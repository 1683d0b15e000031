#include "spirv/paths.hpp"

#include "spirv/layout.hpp"

namespace crosskern::spirv {

std::map<Id, Path> find_paths(const Module& module) {
  std::map<Id, Path> paths;
  module.for_each_instruction([&](const Instruction& in) {
    const bool copies = in.op == spv::OpCopyObject && module[in.type].op == spv::OpTypePointer;
    if (!is_access_chain(in.op) && !copies) return;
    Path path = path_of(paths, in[0]);
    path.insert(path.end(), in.operands.begin() + 1, in.operands.end());
    paths[in.result] = std::move(path);
  });
  return paths;
}

Path path_of(const std::map<Id, Path>& paths, Id pointer) {
  return paths.contains(pointer) ? paths.at(pointer) : Path{pointer};
}

Words types_along(const Module& module, std::span<const Id> path) {
  Words types{module.pointee(path[0])};
  for (const Id index : path.subspan(1)) types.push_back(element_type(module, types.back(), index));
  return types;
}

Id indexed_vector(const Module& module, std::span<const Id> path) {
  if (path.size() < 2 || module.integer(path.back())) return 0;
  const Id whole = types_along(module, path)[path.size() - 2];
  return module[whole].op == spv::OpTypeVector ? whole : 0;
}

Id point_along(Module& module, Builder& b, std::span<const Id> path) {
  if (path.size() == 1) return path[0];
  const Id type = module.pointer_type(module.storage(path[0]), types_along(module, path).back());
  return b.op(spv::OpAccessChain, type, {path.begin(), path.end()});
}

}  // namespace crosskern::spirv
