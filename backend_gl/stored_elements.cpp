#include "stored_elements.hpp"

#include <algorithm>

#include "elements.hpp"
#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/paths.hpp"
#include "spirv/possible_constants.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;
using spirv::Path;
using spirv::Words;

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

// Where the path enters a local array of structs or arrays, or 0.
std::size_t find_nested_array(const Module& module, const Path& path) {
  if (!spirv::is_local(module.storage(path[0]))) return 0;
  const Words types = types_along(module, path);
  for (std::size_t at = 1; at < path.size(); ++at) {
    const spv::Op element = module[types[at]].op;
    if (module[types[at - 1]].op == spv::OpTypeArray &&
        (element == spv::OpTypeStruct || element == spv::OpTypeArray))
      return at;
  }
  return 0;
}

// An array that only counters index may stay in registers, and a hidden index would prevent that.
// So it counts only if one block has the very read, store and read that go wrong.
std::set<Id> find_stale_variables(const Module& module, const std::map<Id, Path>& paths) {
  const auto is_given = [&](const Instruction& in) {
    return spirv::is_atomic(in.op) || spirv::is_subgroup_operation(in.op) ||
           (in.op == spv::OpLoad && !spirv::is_local(module.storage(in[0])));
  };
  const std::set<Id> given =
      follow_values(module, is_given, [](const Instruction&) { return true; });
  const auto is_literal = [&](Id index) { return module.integer(index).has_value(); };
  const auto only_counts = [&](Id index) { return !given.contains(index); };
  std::set<Id> found;
  for (const spirv::Function& function : module.functions) {
    for (const spirv::Block& block : function.blocks) {
      std::set<Id> read;
      std::set<Id> stored_since;
      for (const Instruction& in : block.code) {
        if ((in.op != spv::OpLoad && in.op != spv::OpStore) || !paths.contains(in[0])) continue;
        const Id variable = paths.at(in[0])[0];
        const auto indices = std::span(paths.at(in[0])).subspan(1);
        const bool is_fixed = std::ranges::all_of(indices, is_literal);
        if (in.op == spv::OpLoad && is_fixed) {
          (stored_since.contains(variable) ? found : read).insert(variable);
        } else if (in.op == spv::OpStore && !is_fixed) {
          if (read.contains(variable)) stored_since.insert(variable);
          if (!std::ranges::all_of(indices, only_counts)) found.insert(variable);
        }
      }
    }
  }
  return found;
}

}  // namespace

void branch_on_stored_elements(Module& module) {
  constexpr std::uint32_t most_branches = 16;
  std::set<Id> read;
  std::set<Id> assigned;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpLoad) read.insert(in[0]);
    if (in.op == spv::OpStore) assigned.insert(in[0]);
  });
  const auto is_array = [](const Instruction& type) { return type.op == spv::OpTypeArray; };
  const auto is_at_risk = [&](Id variable, const Instruction& element) {
    if (read.contains(variable)) return is_composite(element);
    return assigned.contains(variable) && (is_array(element) || element.op == spv::OpTypeStruct);
  };
  branch_on_index(module, [&](const Path& path) -> std::optional<Index> {
    if (!spirv::is_local(module.storage(path[0]))) return std::nullopt;
    const Words types = types_along(module, path);
    for (std::size_t at = 1; at < path.size(); ++at) {
      if (module.integer(path[at]) || !is_array(module[types[at - 1]])) continue;
      const std::uint32_t length = array_length(module, types[at - 1]);
      if (is_at_risk(path[0], module[types[at]]) && length <= most_branches)
        return Index{at, length};
    }
    return std::nullopt;
  });
}

void hide_read_elements(Module& module) {
  std::map<Id, Path> paths = find_paths(module);
  std::erase_if(paths,
                [&](const auto& each) { return find_nested_array(module, each.second) == 0; });
  if (paths.empty()) return;
  const std::set<Id> stale = find_stale_variables(module, paths);
  if (stale.empty()) return;
  const spirv::PossibleConstants constants(module);
  const auto wanted = [&](const Instruction& in) {
    return in.op == spv::OpLoad && paths.contains(in[0]) && stale.contains(paths.at(in[0])[0]) &&
           std::ranges::all_of(std::span(paths.at(in[0])).subspan(1),
                               [&](Id index) { return constants.contains(index); });
  };
  spirv::Builder::replace_each(module, wanted, [&](spirv::Builder& b, const Instruction& in) {
    spirv::Math m(module, b);
    Path path = paths.at(in[0]);
    Id& index = path[find_nested_array(module, path)];
    index = conceal(m, index);
    m.replace(in, b.load(point_along(module, b, path)));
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
