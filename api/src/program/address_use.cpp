#include "program/address_use.hpp"

#include <algorithm>

#include "program/usage.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"

namespace crosskern::detail {
namespace {

using spirv::Id;
using spirv::Instruction;
using spirv::Module;

// The kinds of number that are enough to make an address.
struct Material {
  bool integers = false;
  bool floats = false;
};

bool holds(const Module& module, Id id, Material material) {
  const Instruction& type = module.scalar_type(module.without_arrays(id));
  if (type.op == spv::OpTypeStruct)
    return std::ranges::any_of(type.operands,
                               [&](Id part) { return holds(module, part, material); });
  return spirv::is_address(module, type.result) ||
         (type.op == spv::OpTypeInt && material.integers) ||
         (type.op == spv::OpTypeFloat && material.floats);
}

bool is_dereferenced(const Instruction& in, std::size_t at) {
  if (in.op == spv::OpCopyMemory || in.op == spv::OpExtInst) return true;
  return at == 0 &&
         (in.op == spv::OpLoad || in.op == spv::OpStore || spirv::is_atomic(in.op) ||
          in.op == spirv::newer::op_matrix_load || in.op == spirv::newer::op_matrix_store);
}

Material material_of(const Module& module) {
  Material material;
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op != spv::OpConvertUToPtr && in.op != spv::OpBitcast) return;
    const Id from = module.type_of(in[0]);
    if (spirv::is_address(module, in.type) && !spirv::is_address(module, from))
      material.integers = true;
    if (module.scalar_type(from).op == spv::OpTypeFloat) material.floats = true;
  });
  material.floats = material.floats && material.integers;
  return material;
}

}  // namespace

AddressUse find_address_use(const Module& module) {
  if (!module.capabilities.contains(spv::CapabilityPhysicalStorageBufferAddresses)) return {};
  const Material material = material_of(module);
  AddressUse use{.from_numbers = material.integers};
  // In the older style, a storage buffer is of the Uniform class too.
  const bool has_old_blocks = std::ranges::any_of(module.globals(), [&](const Instruction& each) {
    return module.decoration(each.result, spv::DecorationBufferBlock).has_value();
  });
  const auto note_read = [&](Id pointer) {
    if (!holds(module, module.pointee(pointer), material)) return;
    const spv::StorageClass storage = module.storage(pointer);
    if (storage == spv::StorageClassUniform && !has_old_blocks) {
      use.from_uniforms = true;
    } else if (storage == spv::StorageClassUniform || storage == spv::StorageClassStorageBuffer ||
               storage == spv::StorageClassPhysicalStorageBuffer ||
               storage == spv::StorageClassImage) {
      use.from_memory = true;
    }
  };
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op >= spv::OpImageSampleImplicitLod && in.op <= spv::OpImageRead)
      use.from_memory = use.from_memory || holds(module, in.type, material);
    for (const std::uint16_t at : in.ids) {
      const Id type = module.type_of(in[at]);
      if (type == 0 || module[type].op != spv::OpTypePointer || !is_dereferenced(in, at)) continue;
      const Access access = effect(in, at);
      if (reads(access)) note_read(in[at]);
      if (spirv::is_address(module, type)) use.access = use.access | access;
    }
  });
  return use;
}

}  // namespace crosskern::detail
