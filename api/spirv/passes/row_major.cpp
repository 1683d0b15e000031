// Symptoms: Mesa reads an array of row-major matrices as column-major when it is copied whole.
// NVIDIA carries the order into copies, and rejects some stores. SPIRV-Cross writes helpers for
// such copies that do not compile.
//
// A row-major matrix has the same bytes as its column-major transpose. So the block declares that,
// m[c][r] becomes m[r][c], and what holds such a matrix moves part by part.
#include <algorithm>

#include "spirv/builder.hpp"
#include "spirv/layout.hpp"
#include "spirv/passes/passes.hpp"

namespace crosskern::spirv {
namespace {

class Transposer {
 public:
  explicit Transposer(Module& module) : module_(module) {
    for (Instruction variable : std::deque(module.globals())) {
      if (variable.op != spv::OpVariable || !is_laid_out(module.storage(variable.result))) continue;
      const Id type = module.pointee(variable.result);
      const Id stored = stored_type(type, false);
      if (stored == type) continue;
      paths_[variable.result] = {.variable = variable.result, .type = type};
      variable.type = module.pointer_type(module.storage(variable.result), stored);
      module.move_to_end(std::move(variable));
    }
  }

  [[nodiscard]] bool has_work() const { return !paths_.empty(); }

  bool operator()(Builder& b, const Instruction& in) {
    const auto is_ours = [&](std::size_t operand) { return paths_.contains(in[operand]); };
    if ((is_access_chain(in.op) || in.op == spv::OpCopyObject) && is_ours(0)) {
      Path path = paths_.at(in[0]);
      for (const Id index : std::span(in.operands).subspan(1)) path = step(path, index);
      if (is_changed(path)) {
        paths_[in.result] = path;
      } else {
        b.define(in.result, spv::OpAccessChain, in.type, chain(path));
      }
    } else if (in.op == spv::OpLoad && is_ours(0)) {
      b.define(in.result, spv::OpCopyObject, in.type, {load(b, paths_.at(in[0]))});
    } else if (in.op == spv::OpStore && is_ours(0)) {
      store(b, paths_.at(in[0]), in[1]);
    } else if (in.op == spv::OpCopyMemory && (is_ours(0) || is_ours(1))) {
      const Id value = is_ours(1) ? load(b, paths_.at(in[1])) : b.load(in[1]);
      is_ours(0) ? store(b, paths_.at(in[0]), value) : b.store(in[0], value);
    } else if (in.op == spv::OpArrayLength && is_ours(0)) {
      b.define(in.result, in.op, in.type, {pointer(b, paths_.at(in[0])), in[1]});
    } else {
      return false;
    }
    return true;
  }

 private:
  // A pointer as the shader sees it.
  struct Path {
    Id variable = 0;
    Id type = 0;
    Words indices;           // In the order that the stored types need.
    bool row_major = false;  // Whether the last struct member on the way says so.
    Id column = 0;           // Set for a column of a row-major matrix. It follows the row's index.
  };

  // What is declared in a type's place, which may be the type itself.
  Id stored_type(Id id, bool row_major) {
    if (const auto found = stored_.find({id, row_major}); found != stored_.end())
      return found->second;
    const Instruction type = module_[id];
    if (type.op == spv::OpTypeMatrix && row_major) {
      const Instruction column = module_[type[0]];
      const Id row = module_.intern(spv::OpTypeVector, 0, {column[0], type[1]});
      return module_.intern(spv::OpTypeMatrix, 0, {row, column[1]});
    }
    Words parts = type.operands;
    if (is_array(type.op)) parts[0] = stored_type(parts[0], row_major);
    bool has_row_major = false;
    for (std::uint32_t i = 0; type.op == spv::OpTypeStruct && i < parts.size(); ++i) {
      parts[i] = stored_type(parts[i], is_row_major(id, i));
      has_row_major = has_row_major || is_row_major(id, i);
    }
    return stored_[{id, row_major}] =
               parts == type.operands && !has_row_major ? id : column_major_copy(type, parts);
  }

  Id column_major_copy(const Instruction& type, const Words& parts) {
    const Id copy = module_.add(type.op, 0, parts);
    module_.decorations[copy] = module_.decorations[type.result];
    for (Decoration& each : module_.decorations[copy]) {
      if (each.kind == spv::DecorationRowMajor) each.kind = spv::DecorationColMajor;
    }
    module_.names[{copy, whole}] = module_.name_of(type.result);
    for (std::uint32_t i = 0; type.op == spv::OpTypeStruct && i < parts.size(); ++i)
      module_.names[{copy, i}] = module_.name_of(type.result, i);
    return copy;
  }

  [[nodiscard]] bool is_row_major(Id structure, std::uint32_t member) const {
    return module_.decoration(structure, spv::DecorationRowMajor, member).has_value();
  }

  // A square matrix keeps its type, and is changed all the same.
  bool is_changed(const Path& path) {
    return path.column != 0 || stored_type(path.type, path.row_major) != path.type ||
           (path.row_major && module_[module_.without_arrays(path.type)].op == spv::OpTypeMatrix);
  }

  [[nodiscard]] Path step(Path path, Id index) const {
    const Instruction& type = module_[path.type];
    std::uint32_t member = 0;
    if (type.op == spv::OpTypeStruct) {
      member = static_cast<std::uint32_t>(*module_.integer(index));
      path.row_major = is_row_major(path.type, member);
    }
    path.type = type[member];
    if (type.op == spv::OpTypeMatrix && path.row_major) {
      path.column = index;
      return path;
    }
    path.indices.push_back(index);
    if (path.column != 0) path.indices.push_back(std::exchange(path.column, 0));
    return path;
  }

  static Words chain(const Path& path) {
    Words operands = path.indices;
    operands.insert(operands.begin(), path.variable);
    return operands;
  }

  Id pointer(Builder& b, const Path& path) {
    if (path.indices.empty()) return path.variable;
    const Id type = stored_type(path.type, path.row_major);
    return b.op(spv::OpAccessChain, module_.pointer_type(module_.storage(path.variable), type),
                chain(path));
  }

  std::vector<Path> parts_of(const Path& path) {
    const std::size_t count = part_types(module_, path.type).size();
    std::vector<Path> parts;
    parts.reserve(count);
    for (std::uint32_t i = 0; i < count; ++i) parts.push_back(step(path, module_.uint_constant(i)));
    return parts;
  }

  Id load(Builder& b, const Path& path) {
    if (!is_changed(path)) return b.load(pointer(b, path));
    if (module_[path.type].op == spv::OpTypeMatrix)
      return b.op(spv::OpTranspose, path.type, {b.load(pointer(b, path))});
    Words values;
    for (const Path& part : parts_of(path)) values.push_back(load(b, part));
    return b.op(spv::OpCompositeConstruct, path.type, values);
  }

  void store(Builder& b, const Path& path, Id value) {
    if (!is_changed(path)) {
      b.store(pointer(b, path), value);
    } else if (module_[path.type].op == spv::OpTypeMatrix) {
      b.store(pointer(b, path), b.op(spv::OpTranspose, stored_type(path.type, true), {value}));
    } else {
      std::uint32_t i = 0;
      for (const Path& part : parts_of(path))
        store(b, part, b.op(spv::OpCompositeExtract, part.type, {value, i++}));
    }
  }

  Module& module_;
  std::map<std::pair<Id, bool>, Id> stored_;
  std::map<Id, Path> paths_;  // The pointers that have no equal in the new types.
};

}  // namespace

void transpose_row_major(Module& module) {
  Transposer transposer(module);
  if (transposer.has_work()) Builder::rewrite(module, std::ref(transposer));
}

}  // namespace crosskern::spirv
