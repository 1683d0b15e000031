#include "swizzles.hpp"

#include <algorithm>

#include "spirv/layout.hpp"
#include "spirv/origins.hpp"
#include "spirv/paths.hpp"

namespace crosskern::gl {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

// The vectors that may have been swizzled, put together or changed in part, and their components.
std::set<Id> find_mixed_vectors(const Module& module) {
  const std::map<Id, spirv::Path> paths = find_paths(module);
  std::set<Id> changed;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op == spv::OpStore && paths.contains(in[0]) && spirv::is_local(module.storage(in[0])) &&
        paths.at(in[0]).size() > 1 &&
        module[types_along(module, paths.at(in[0])).end()[-2]].op == spv::OpTypeVector)
      changed.insert(in[0]);
  });
  return follow_values(module, [&](const Instruction& in) {
    const bool composes = in.op == spv::OpCompositeConstruct &&
                          module[in.type].op == spv::OpTypeVector &&
                          std::set(in.operands.begin(), in.operands.end()).size() > 1;
    return composes || in.op == spv::OpVectorShuffle || in.op == spv::OpCompositeInsert ||
           in.op == spv::OpVectorInsertDynamic || changed.contains(in.result);
  });
}

bool can_be_field(const Module& module, Id type) {
  if (type == 0 || module[type].op == spv::OpTypeMatrix) return false;
  const Instruction& number = module.scalar_type(type);
  return (number.op == spv::OpTypeInt && number[0] >= 32) || spirv::is_hidable_float(module, type);
}

}  // namespace

void disguise_swizzled_operands(Module& module) {
  const auto meets_others = [](const Instruction& in) {
    return in.op == spv::OpControlBarrier || spirv::is_subgroup_operation(in.op);
  };
  if (!has_instruction(module, meets_others)) return;
  std::set<Id> mixed = find_mixed_vectors(module);
  const auto is_vector = [&](Id value) {
    return module[module.type_of(value)].op == spv::OpTypeVector;
  };
  std::erase_if(mixed, [&](Id value) { return !can_be_field(module, module.type_of(value)); });
  const auto wanted = [&](const Instruction& in) {
    return (is_arithmetic(in) || in.op == spv::OpSelect) &&
           (is_vector(in.result) || std::ranges::any_of(in.ids, [&](std::uint16_t at) {
              return mixed.contains(in[at]) && is_vector(in[at]);
            }));
  };
  conceal_operands(module, wanted, mixed, spirv::as_field);
}

}  // namespace crosskern::gl
