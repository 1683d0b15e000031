#include "program/address_use.hpp"

#include <algorithm>

#include "program/usage.hpp"
#include "spirv/layout.hpp"
#include "spirv/newer.hpp"
#include "spirv/values.hpp"
#include "support/blocks.hpp"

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

bool has_material(const Module& module, Id id, Material material) {
  return holds(module, id, [&](const Instruction& type) {
    return spirv::is_address(module, type.result) ||
           (type.op == spv::OpTypeInt && material.integers) ||
           (type.op == spv::OpTypeFloat && material.floats);
  });
}

bool is_dereferenced(const Instruction& in, std::size_t at) {
  if (in.op == spv::OpCopyMemory || in.op == spv::OpExtInst) return true;
  return at == 0 &&
         (in.op == spv::OpLoad || in.op == spv::OpStore || spirv::is_atomic(in.op) ||
          in.op == spirv::newer::op_matrix_load || in.op == spirv::newer::op_matrix_store);
}

bool makes_address(const Module& module, const Instruction& in) {
  return (in.op == spv::OpConvertUToPtr || in.op == spv::OpBitcast) &&
         spirv::is_address(module, in.type) && !spirv::is_address(module, module.type_of(in[0]));
}

// Follows the numbers that become addresses back to where they come from.
class Origins {
 public:
  explicit Origins(const Module& module) : module_(module), values_(module) {}

  bool puts_one_together() {
    bool found = false;
    module_.for_each_instruction([&](const Instruction& in) {
      found = found || (makes_address(module_, in) && !is_whole(in[0]));
    });
    return found;
  }

 private:
  // Whether it is an address that was read in one piece, or is some way from one.
  bool is_whole(Id value) {
    if (spirv::is_address(module_, module_.type_of(value))) return true;
    // A value that depends on itself is whole if all else that it comes from is.
    if (const auto [known, is_new] = whole_.try_emplace(value, true); !is_new) return known->second;
    return whole_[value] = trace(values_.definition(value));
  }

  bool trace(const Instruction& in) {
    switch (in.op) {
      case spv::OpConvertPtrToU:
      case spv::OpBitcast:
      case spv::OpCopyObject: return is_whole(in[0]);
      case spv::OpISub: return is_whole(in[0]) && is_offset(in[1]);
      case spv::OpIAdd:
        return (is_whole(in[0]) && is_offset(in[1])) || (is_whole(in[1]) && is_offset(in[0]));
      case spv::OpSelect: return is_whole(in[1]) && is_whole(in[2]);
      case spv::OpLoad: break;
      default: return false;
    }
    const spv::StorageClass storage = module_.storage(in[0]);
    if (storage == spv::StorageClassPushConstant || storage == spv::StorageClassUniform)
      return true;
    if (values_.definition(in[0]).op != spv::OpVariable) return false;
    return std::ranges::all_of(values_.users(in[0]), [&](const Instruction* user) {
      return user->op == spv::OpLoad || (user->op == spv::OpStore && is_whole((*user)[1]));
    });
  }

  // A large constant may itself be the address.
  [[nodiscard]] bool is_offset(Id value) const {
    if (module_.find(value) == nullptr) return true;
    const auto number = module_.integer(value);
    return number && *number >= INT32_MIN && *number <= INT32_MAX;
  }

  const Module& module_;
  spirv::Values values_;
  std::map<Id, bool> whole_;
};

Material material_of(const Module& module) {
  Material material;
  module.for_each_instruction([&](const Instruction& in) {
    material.integers = material.integers || makes_address(module, in);
    if (in.op == spv::OpBitcast && module.scalar_type(module.type_of(in[0])).op == spv::OpTypeFloat)
      material.floats = true;
  });
  material.floats = material.floats && material.integers;
  return material;
}

}  // namespace

AddressUse find_address_use(const Module& module) {
  if (!module.capabilities.contains(spv::CapabilityPhysicalStorageBufferAddresses)) return {};
  const Material material = material_of(module);
  AddressUse use{.from_anywhere = Origins(module).puts_one_together()};
  // In the older style, a storage buffer is of the Uniform class too.
  const bool has_old_blocks = std::ranges::any_of(module.globals(), [&](const Instruction& each) {
    return module.decoration(each.result, spv::DecorationBufferBlock).has_value();
  });
  const auto note_read = [&](Id pointer) {
    if (!has_material(module, module.pointee(pointer), material)) return;
    const spv::StorageClass storage = module.storage(pointer);
    if (storage == spv::StorageClassUniform && !has_old_blocks) {
      use.from_uniforms = true;
    } else if (storage == spv::StorageClassUniform || storage == spv::StorageClassStorageBuffer ||
               storage == spv::StorageClassPhysicalStorageBuffer ||
               storage == spv::StorageClassImage) {
      use.from_anywhere = true;
    }
  };
  module.for_each_instruction([&](const Instruction& in) {
    if (in.op >= spv::OpImageSampleImplicitLod && in.op <= spv::OpImageRead)
      use.from_anywhere = use.from_anywhere || has_material(module, in.type, material);
    for (const std::uint16_t at : in.ids) {
      const Id type = module.type_of(in[at]);
      if (type == 0 || module[type].op != spv::OpTypePointer || !is_dereferenced(in, at)) continue;
      const Access access = effect(in, at);
      if (reads(access)) note_read(in[at]);
      if (!spirv::is_address(module, type)) continue;
      use.access = use.access | access;
      if (writes(access))
        std::ranges::copy(support::scalars_in(describe_type(module, module[type][1])),
                          std::inserter(use.stored, use.stored.end()));
    }
  });
  return use;
}

}  // namespace crosskern::detail
