#include "stored_elements.hpp"

#include "elements.hpp"
#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Path;

// A variable index in a path, and how many values it can have.
struct Index {
  std::size_t at = 0;
  std::uint32_t length = 0;
};

// A store in whose path `find` finds an index becomes a branch for each value of that.
void branch_on_index(Module& module, const std::function<std::optional<Index>(const Path&)>& find) {
  const std::map<Id, Path> paths = find_paths(module);
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpStore && paths.contains(in[0]) && find(paths.at(in[0])).has_value();
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    Path path = paths.at(in[0]);
    const Index index = find(path).value();
    const Id variable = path[index.at];
    for (std::uint32_t i = 0; i < index.length; ++i) {
      path[index.at] = module.uint_constant(i);
      b.when(spirv::Math(module, b).test_with(spv::OpIEqual, variable, i), [&] {
        b.store(point_along(module, b, path), in[1]);
        return Id{0};
      });
    }
  });
}

}  // namespace

void branch_on_stored_vectors(Module& module) {
  constexpr std::uint32_t most_branches = 16;
  std::set<Id> read;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpLoad && spirv::is_local(module.storage(in[0]))) read.insert(in[0]);
  });
  branch_on_index(module, [&](const Path& path) -> std::optional<Index> {
    if (path.size() < 2 || module.integer(path[1]) || !read.contains(path[0])) return std::nullopt;
    const Instruction& type = module[module.pointee(path[0])];
    if (type.op != spv::OpTypeArray || module[type[0]].op != spv::OpTypeVector) return std::nullopt;
    const std::uint32_t length = array_length(module, type.result);
    return length <= most_branches ? std::optional(Index{1, length}) : std::nullopt;
  });
}

void branch_on_double_components(Module& module) {
  branch_on_index(module, [&](const Path& path) -> std::optional<Index> {
    const std::uint32_t length = indexed_doubles(module, path);
    if (length == 0 || !spirv::is_laid_out(module.storage(path[0]))) return std::nullopt;
    return Index{path.size() - 1, length};
  });
}

}  // namespace crosskern::gl
