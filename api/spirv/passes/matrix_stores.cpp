// Symptom: a store to a part of a local matrix is lost, or happens in invocations that do not make
// it.
#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/math.hpp"
#include "spirv/passes/passes.hpp"
#include "spirv/paths.hpp"

namespace crosskern::spirv {
namespace {

// Where indices pass through a matrix on their way into it.
struct Entry {
  Id matrix = 0;  // Its type.
  Words before;
  Words inside;  // A column, and perhaps a row.
};

std::optional<Entry> find_entry(const Module& module, Id type, const Words& indices) {
  for (auto at = indices.begin(); at != indices.end(); ++at) {
    if (module[type].op == spv::OpTypeMatrix)
      return Entry{type, {indices.begin(), at}, {at, indices.end()}};
    type = element_type(module, type, *at);
  }
  return std::nullopt;
}

// The matrix `old` with `part` in its place, put together from single numbers.
Id rebuild(Module& module, Builder& b, const Entry& entry, Id old, Id part) {
  const Instruction matrix = module[entry.matrix];
  const Instruction column = module[matrix[0]];
  Math m(module, b);
  Words columns;
  for (std::uint32_t c = 0; c < matrix[1]; ++c) {
    Words numbers;
    for (std::uint32_t r = 0; r < column[1]; ++r) {
      const Id kept = b.op(spv::OpCompositeExtract, column[0], {old, c, r});
      const Id taken = entry.inside.size() == 2
                           ? m.pick(entry.inside[1], r, part, kept)
                           : b.op(spv::OpCompositeExtract, column[0], {part, r});
      numbers.push_back(m.pick(entry.inside[0], c, taken, kept));
    }
    columns.push_back(b.op(spv::OpCompositeConstruct, matrix[0], numbers));
  }
  return b.op(spv::OpCompositeConstruct, entry.matrix, columns);
}

Words joined(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

bool store_whole(Module& module, Builder& b, const Words& path, Id part) {
  if (!is_local(module.storage(path[0]))) return false;
  const auto entry = find_entry(module, module.pointee(path[0]), {path.begin() + 1, path.end()});
  if (!entry) return false;
  const Id pointer = point_along(module, b, joined({path[0]}, entry->before));
  b.store(pointer, rebuild(module, b, *entry, b.load(pointer), part));
  return true;
}

bool insert_whole(Module& module, Builder& b, const Instruction& in) {
  Words places(in.operands.begin() + 2, in.operands.end());
  Words indices;
  for (const std::uint32_t place : places) indices.push_back(module.uint_constant(place));
  const auto entry = find_entry(module, in.type, indices);
  if (!entry) return false;
  places.resize(entry->before.size());
  if (places.empty()) {
    b.define(in.result, spv::OpCopyObject, in.type, {rebuild(module, b, *entry, in[1], in[0])});
  } else {
    const Id old = b.op(spv::OpCompositeExtract, entry->matrix, joined({in[1]}, places));
    b.define(in.result, in.op, in.type,
             joined({rebuild(module, b, *entry, old, in[0]), in[1]}, places));
  }
  return true;
}

}  // namespace

void store_whole_matrices(Module& module) {
  if (std::ranges::count(module.globals(), spv::OpTypeMatrix, &Instruction::op) == 0) return;
  const std::map<Id, Path> paths = find_paths(module);
  Builder::rewrite(module, [&](Builder& b, const Instruction& in) {
    if (in.op == spv::OpCompositeInsert) return insert_whole(module, b, in);
    return in.op == spv::OpStore && paths.contains(in[0]) &&
           store_whole(module, b, paths.at(in[0]), in[1]);
  });
}

}  // namespace crosskern::spirv
