#include "flat_arrays.hpp"

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Math;
using spirv::Module;
using spirv::Path;
using spirv::Words;

// Anything else is an element of a plain array: a number, a bool or a vector.
bool is_aggregate(const Instruction& type) {
  return type.op == spv::OpTypeStruct || has_elements(type);
}

std::uint32_t length_of(const Module& module, Id type) {
  return module[type].op == spv::OpTypeArray ? array_length(module, type) : module[type][1];
}

// The variables and parameters that have a store at risk.
std::set<Id> find_variables(const Module& module, const std::map<Id, Path>& paths) {
  std::set<Id> written;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpStore || in.op == spv::OpCopyMemory) written.insert(in[0]);
    if (stores_second_result(module, in)) written.insert(in[3]);
  });
  std::set<Id> found;
  for (const auto& [pointer, path] : paths) {
    if (!written.contains(pointer) || !spirv::is_local(module.storage(pointer))) continue;
    const Words types = types_along(module, path);
    const Instruction& whole = module[types[0]];
    if (whole.op == spv::OpTypeArray && !is_aggregate(module[whole[0]])) continue;
    for (std::size_t at = 1; at < path.size(); ++at) {
      if (!module.integer(path[at]) && is_aggregate(module[types[at - 1]])) found.insert(path[0]);
    }
  }
  return found;
}

// The arrays that stand for one variable.
class FlatVariable {
 public:
  /// Those of a private variable have no `function`.
  FlatVariable(Module& module, Id variable, spirv::Function* function)
      : module_(module), type_(module.pointee(variable)) {
    add_arrays({}, type_, 1, function);
  }

  /// The new path for one that ends in an element, or inside one.
  Path redirect(Math& m, const Path& path) const {
    auto rest = std::span(path).subspan(1);
    Path made = path_of(follow(m, rest));
    made.insert(made.end(), rest.begin(), rest.end());
    return made;
  }
  Id load(Math& m, const Path& path) const {
    auto rest = std::span(path).subspan(1);
    return load(m, follow(m, rest));
  }
  void store(Math& m, const Path& path, Id value) const {
    auto rest = std::span(path).subspan(1);
    store(m, follow(m, rest), value);
  }

 private:
  // A part of the variable: the members on the way there, and its place among all such parts.
  struct Part {
    Id type = 0;
    Words members;
    Id index = 0;
  };

  void add_arrays(Words members, Id id, std::uint32_t length, spirv::Function* function) {
    const Instruction type = module_[id];
    if (type.op == spv::OpTypeStruct) {
      for (members.push_back(0); members.back() < type.operands.size(); ++members.back())
        add_arrays(members, type[members.back()], length, function);
    } else if (is_aggregate(type)) {
      add_arrays(members, type[0], length * length_of(module_, id), function);
    } else {
      const Id array = module_.add(spv::OpTypeArray, 0, {id, module_.uint_constant(length)});
      arrays_[members] = function != nullptr
                             ? module_.add_local(*function, array)
                             : module_.add_variable(array, spv::StorageClassPrivate);
    }
  }

  Part enter(Math& m, Part part, Id index) const {
    const Id whole = std::exchange(part.type, element_type(module_, part.type, index));
    const auto known = module_.integer(index);
    if (module_[whole].op == spv::OpTypeStruct) {
      part.members.push_back(static_cast<std::uint32_t>(known.value()));
      return part;
    }
    const std::uint32_t length = length_of(module_, whole);
    const auto outer = module_.integer(part.index);
    const Id first = outer ? module_.uint_constant(static_cast<std::uint32_t>(*outer) * length)
                           : m.with(spv::OpIMul, part.index, length);
    part.index = outer && known
                     ? module_.uint_constant(static_cast<std::uint32_t>(*outer * length + *known))
                     : m.op(spv::OpIAdd, first, m.resize(module_.uint_type(), index, false));
    return part;
  }

  // Leaves the indices that pick inside an element.
  Part follow(Math& m, std::span<const Id>& indices) const {
    Part part{type_, {}, module_.uint_constant(0)};
    for (; !indices.empty() && is_aggregate(module_[part.type]); indices = indices.subspan(1))
      part = enter(m, part, indices[0]);
    return part;
  }

  [[nodiscard]] Path path_of(const Part& element) const {
    return {arrays_.at(element.members), element.index};
  }

  Id load(Math& m, const Part& part) const {
    if (!is_aggregate(module_[part.type]))
      return m.b.load(point_along(module_, m.b, path_of(part)));
    Words values = part_types(module_, part.type);
    for (std::uint32_t i = 0; i < values.size(); ++i)
      values[i] = load(m, enter(m, part, module_.uint_constant(i)));
    return m.b.op(spv::OpCompositeConstruct, part.type, values);
  }

  void store(Math& m, const Part& part, Id value) const {
    if (!is_aggregate(module_[part.type]))
      return m.b.store(point_along(module_, m.b, path_of(part)), value);
    const Words types = part_types(module_, part.type);
    for (std::uint32_t i = 0; i < types.size(); ++i) {
      store(m, enter(m, part, module_.uint_constant(i)),
            m.b.op(spv::OpCompositeExtract, types[i], {value, i}));
    }
  }

  Module& module_;
  Id type_;
  std::map<Words, Id> arrays_;  // By the members that lead to them.
};

// The old variable stays, to pass its value in and out: as a parameter, an argument or an
// initializer.
class Flattener {
 public:
  explicit Flattener(Module& module)
      : module_(module), paths_(find_paths(module)), wanted_(find_variables(module, paths_)) {}

  void run() {
    if (wanted_.empty()) return;
    Words initialized;
    for (const Id variable : wanted_) {
      const Instruction* global = module_.find(variable);
      if (global == nullptr) continue;
      if (global->operands.size() > 1) initialized.push_back(variable);
      add(variable, nullptr);
    }
    for (spirv::Function& function : module_.functions)
      rewrite(function, &function == &module_.entry() ? initialized : Words{});
  }

 private:
  void add(Id variable, spirv::Function* function) {
    paths_[variable] = {variable};
    flat_.try_emplace(variable, module_, variable, function);
  }

  void rewrite(spirv::Function& function, Words due) {
    Words parameters;
    for (const Instruction& parameter : function.parameters) {
      if (!wanted_.contains(parameter.result)) continue;
      add(parameter.result, &function);
      parameters.push_back(parameter.result);
      due.push_back(parameter.result);
    }
    for (const Instruction& in : std::vector(function.blocks.at(0).code)) {
      if (!wanted_.contains(in.result)) continue;
      add(in.result, &function);
      if (in.operands.size() > 1) due.push_back(in.result);
    }
    Builder::rewrite(module_, function, [&](Builder& b, const Instruction& in) {
      if (in.op == spv::OpVariable) return false;
      Math m(module_, b);
      take_over(m, std::exchange(due, {}));
      if (spirv::is_return(in.op)) hand_back(m, parameters);
      return replace(m, in);
    });
  }

  bool replace(Math& m, const Instruction& in) const {
    if (is_flat(in.result) && !is_split(in.result)) {
      m.b.define(in.result, spv::OpAccessChain, in.type,
                 flat(in.result).redirect(m, paths_.at(in.result)));
    } else if (in.op == spv::OpLoad && is_split(in[0])) {
      m.replace(in, load(m, in[0]));
    } else if (in.op == spv::OpStore && is_split(in[0])) {
      store(m, in[0], in[1]);
    } else if (in.op == spv::OpCopyMemory && (is_split(in[0]) || is_split(in[1]))) {
      store(m, in[0], load(m, in[1]));
    } else if (in.op == spv::OpFunctionCall) {
      Words passed = in.operands;
      std::erase_if(passed, [&](Id argument) { return !is_split(argument); });
      hand_back(m, passed);
      m.b.keep(in);
      take_over(m, passed);
    } else {
      return false;
    }
    return true;
  }

  void take_over(Math& m, const Words& pointers) const {
    for (const Id pointer : pointers) store(m, pointer, m.b.load(pointer));
  }
  void hand_back(Math& m, const Words& pointers) const {
    for (const Id pointer : pointers) m.b.store(pointer, load(m, pointer));
  }
  Id load(Math& m, Id pointer) const {
    return is_split(pointer) ? flat(pointer).load(m, paths_.at(pointer)) : m.b.load(pointer);
  }
  void store(Math& m, Id pointer, Id value) const {
    is_split(pointer) ? flat(pointer).store(m, paths_.at(pointer), value)
                      : m.b.store(pointer, value);
  }

  [[nodiscard]] bool is_flat(Id pointer) const {
    return paths_.contains(pointer) && flat_.contains(paths_.at(pointer)[0]);
  }
  // Whether it points to more than one element.
  [[nodiscard]] bool is_split(Id pointer) const {
    return is_flat(pointer) && is_aggregate(module_[module_.pointee(pointer)]);
  }
  [[nodiscard]] const FlatVariable& flat(Id pointer) const {
    return flat_.at(paths_.at(pointer)[0]);
  }

  Module& module_;
  std::map<Id, Path> paths_;
  std::set<Id> wanted_;
  std::map<Id, FlatVariable> flat_;
};

}  // namespace

void flatten_stored_arrays(Module& module) { Flattener(module).run(); }

}  // namespace crosskern::gl
