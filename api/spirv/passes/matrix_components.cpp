// Symptom: a compiler crashes on `c[i][k]`, where `c` is an array of cooperative matrices and both
// indices are variables.
#include <algorithm>

#include "spirv/newer.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"

namespace crosskern::spirv {

void index_copies_of_matrices(Module& module) {
  if (!module.capabilities.contains(newer::cooperative_matrix)) return;
  const std::map<Id, Path> paths = find_paths(module);
  const auto is_variable = [&](Id index) { return !module.integer(index); };
  const auto wanted = [&](const Instruction& in) {
    if ((in.op != spv::OpLoad && in.op != spv::OpStore) || !paths.contains(in[0])) return false;
    const Path& path = paths.at(in[0]);
    return path.size() > 2 &&
           module[types_along(module, path)[path.size() - 2]].op == newer::op_type_matrix &&
           is_variable(path.back()) && std::any_of(path.begin() + 1, path.end() - 1, is_variable);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Path& path = paths.at(in[0]);
    const Id matrix = point_along(module, b, std::span(path).first(path.size() - 1));
    const Id copy = module.add_variable(module.pointee(matrix), spv::StorageClassPrivate);
    b.store(copy, b.load(matrix));
    Instruction changed = in;
    changed.operands[0] = point_along(module, b, Path{copy, path.back()});
    b.keep(changed);
    if (in.op == spv::OpStore) b.store(matrix, b.load(copy));
  });
}

}  // namespace crosskern::spirv
