// Symptom: glslang leaves the alignment out where a built-in such as uaddCarry() stores one of its
// results through a buffer_reference, and Vulkan requires one.
#include "frontend/repairs/repairs.hpp"
#include "spirv/layout.hpp"

namespace crosskern::detail {

void state_alignments(spirv::Module& module) {
  module.edit_each_instruction([&](spirv::Instruction& in) {
    if (in.op != spv::OpStore || in.operands.size() != 2 ||
        !spirv::is_address(module, module.type_of(in[0])))
      return;
    const Scalar number = spirv::scalar_of(module.scalar_type(module.pointee(in[0])));
    in.operands.push_back(spv::MemoryAccessAlignedMask);
    in.operands.push_back(static_cast<std::uint32_t>(size_of(number)));
  });
}

}  // namespace crosskern::detail
