#include "swizzles.hpp"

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

bool has_whole_words(const Module& module, Id type) {
  if (type == 0 || module[type].op == spv::OpTypeMatrix) return false;
  const Instruction& number = module.scalar_type(type);
  return (number.op == spv::OpTypeInt || number.op == spv::OpTypeFloat) && number[0] >= 32;
}

}  // namespace

void test_repeated_bools_as_bits(Module& module) {
  const auto repeats = [&](const Instruction& in) {
    if (in.op == spv::OpCompositeConstruct)
      return module.scalar_type(in.type).op == spv::OpTypeBool;
    return in.op == spv::OpVectorShuffle &&
           std::set(in.operands.begin() + 2, in.operands.end()).size() + 2 < in.operands.size();
  };
  const std::set<Id> repeated = follow_values(module, repeats, [&](const Instruction& in) {
    return is_copy(in) || (in.type != 0 && module[in.type].op == spv::OpTypeVector);
  });
  const auto wanted = [&](const Instruction& in) {
    return (in.op == spv::OpAny || in.op == spv::OpAll) && repeated.contains(in[0]);
  };
  Builder::replace_each(module, wanted, [&](Builder& b, const Instruction& in) {
    Math m(module, b);
    const Id zero = module.uint_constant(0);
    Id bits = zero;
    std::uint32_t next = 1;
    for (const Id flag : m.components(in[0])) {
      bits = m.op(spv::OpBitwiseOr, bits, m.select(flag, module.uint_constant(next), zero));
      next *= 2;
    }
    m.replace(in, in.op == spv::OpAny ? m.test_with(spv::OpINotEqual, bits, 0)
                                      : m.test_with(spv::OpIEqual, bits, next - 1));
  });
}

void disguise_swizzled_operands(Module& module) {
  const auto meets_others = [](const Instruction& in) {
    return in.op == spv::OpControlBarrier || spirv::is_subgroup_operation(in.op);
  };
  if (!has_instruction(module, meets_others)) return;
  std::set<Id> mixed = find_mixed_vectors(module);
  const auto is_vector = [&](Id value) {
    return module[module.type_of(value)].op == spv::OpTypeVector;
  };
  std::erase_if(mixed, [&](Id value) { return !has_whole_words(module, module.type_of(value)); });
  const auto wanted = [&](const Instruction& in) {
    return (is_arithmetic(in) || in.op == spv::OpSelect) &&
           (is_vector(in.result) || std::ranges::any_of(in.ids, [&](std::uint16_t at) {
              return mixed.contains(in[at]) && is_vector(in[at]);
            }));
  };
  conceal_operands(module, wanted, mixed, spirv::as_field);
}

}  // namespace crosskern::gl
