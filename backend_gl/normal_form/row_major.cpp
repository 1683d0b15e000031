// Symptoms: Mesa reads an array of row-major matrices as column-major when it is copied whole, and
// SPIRV-Cross writes helpers for such copies that do not compile.
#include <algorithm>

#include "normal_form/normal_form.hpp"
#include "spirv/builder.hpp"
#include "spirv/layout.hpp"

namespace crosskern::gl {
namespace {

using spirv::Builder;
using spirv::Id;
using spirv::Instruction;
using spirv::Module;

bool is_aggregate(const Instruction& type) {
  return type.op == spv::OpTypeArray || type.op == spv::OpTypeStruct;
}

bool holds_matrix(const Module& module, Id id) {
  const Instruction& type = module[module.without_arrays(id)];
  return type.op == spv::OpTypeMatrix ||
         (type.op == spv::OpTypeStruct &&
          std::ranges::any_of(type.operands, [&](Id part) { return holds_matrix(module, part); }));
}

// Loads from the pointer or, given a value, stores that.
Id copy(Module& module, Builder& b, Id pointer, Id value) {
  const Instruction type = module[module.pointee(pointer)];
  if (!is_aggregate(type) || !holds_matrix(module, type.result)) {
    if (value == 0) return b.load(pointer);
    b.store(pointer, value);
    return 0;
  }
  const spirv::Words types = spirv::part_types(module, type.result);
  spirv::Words parts;
  for (std::uint32_t i = 0; i < types.size(); ++i) {
    const Id part = b.op(spv::OpAccessChain, module.pointer_type(module.storage(pointer), types[i]),
                         {pointer, module.uint_constant(i)});
    parts.push_back(copy(module, b, part,
                         value == 0 ? 0 : b.op(spv::OpCompositeExtract, types[i], {value, i})));
  }
  return value == 0 ? b.op(spv::OpCompositeConstruct, type.result, parts) : 0;
}

}  // namespace

void split_row_major_copies(Module& module) {
  const bool has_row_major = std::ranges::any_of(module.decorations, [](const auto& entry) {
    return std::ranges::count(entry.second, spv::DecorationRowMajor, &spirv::Decoration::kind) > 0;
  });
  const auto wanted = [&](const Instruction& in) {
    if (!has_row_major || (in.op != spv::OpLoad && in.op != spv::OpStore)) return false;
    const Id type = module.pointee(in[0]);
    return spirv::is_laid_out(module.storage(in[0])) && is_aggregate(module[type]) &&
           holds_matrix(module, type);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    const Id loaded = copy(module, b, in[0], in.op == spv::OpStore ? in[1] : 0);
    if (in.op == spv::OpLoad) b.define(in.result, spv::OpCopyObject, in.type, {loaded});
  });
}

}  // namespace crosskern::gl
