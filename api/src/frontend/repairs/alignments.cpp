// Symptoms: glslang leaves the alignment out where a built-in such as uaddCarry() stores one of its
// results through a buffer_reference, and Vulkan requires one. Where it stores a struct member by
// member, it can promise more than a member's place gives.
#include <bit>

#include "frontend/repairs/repairs.hpp"
#include "spirv/layout.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;

// A pointer is so many bytes from its reference, plus any multiples of some strides.
struct Distance {
  std::uint64_t fixed = 0;
  std::uint64_t strides = 0;  // The bits of them all.
};

Distance follow(const spirv::Module& module, const Instruction& chain, Distance distance) {
  Id type = module.pointee(chain[0]);
  for (const Id index : std::span(chain.operands).subspan(1)) {
    const Instruction& whole = module[type];
    const auto constant = module.integer(index);
    if (whole.op == spv::OpTypeStruct) {
      const auto member = static_cast<std::uint32_t>(constant.value_or(0));
      distance.fixed += module.decoration(type, spv::DecorationOffset, member).value_or(0);
      type = whole[member];
      continue;
    }
    const std::uint64_t stride = module.decoration(type, spv::DecorationArrayStride).value_or(0);
    distance.fixed += static_cast<std::uint64_t>(constant.value_or(0)) * stride;
    if (!constant) distance.strides |= stride;
    type = whole[0];
  }
  return distance;
}

}  // namespace

void state_alignments(spirv::Module& module) {
  std::map<Id, Distance> distances;
  module.edit_each_instruction([&](Instruction& in) {
    if (spirv::is_access_chain(in.op) && spirv::is_address(module, in.type))
      distances[in.result] = follow(module, in, distances[in[0]]);
    if (in.op != spv::OpStore || !spirv::is_address(module, module.type_of(in[0]))) return;
    if (in.operands.size() == 2) {
      const Scalar number = spirv::scalar_of(module.scalar_type(module.pointee(in[0])));
      in.operands.push_back(spv::MemoryAccessAlignedMask);
      in.operands.push_back(static_cast<std::uint32_t>(size_of(number)));
    } else if ((in[2] & spv::MemoryAccessAlignedMask) != 0) {
      const auto [fixed, strides] = distances[in[0]];
      in.operands[3] = 1U << std::countr_zero(in[3] | fixed | strides);
    }
  });
}

}  // namespace crosskern::detail
