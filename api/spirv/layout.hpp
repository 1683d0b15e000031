// Where a block's numbers lie in memory.
#pragma once

#include <crosskern/interface.hpp>
#include <functional>
#include <optional>
#include <string>

#include "spirv/module.hpp"

namespace crosskern::spirv {

inline bool is_bfloat16(const Instruction& type) {
  constexpr std::uint32_t encoding = 0;
  return type.op == spv::OpTypeFloat && type.operands.size() > 1 && type[1] == encoding;
}
/// Whether the type is a pointer that holds a buffer's address.
inline bool is_address(const Module& module, Id type) {
  const Instruction* found = module.find(type);
  return found != nullptr && found->op == spv::OpTypePointer &&
         (*found)[0] == spv::StorageClassPhysicalStorageBuffer;
}

/// What a module declares to compute with these 8- or 16-bit numbers, and not only to store them.
inline spv::Capability capability_for(const Instruction& narrow_type) {
  if (narrow_type.op == spv::OpTypeFloat) return spv::CapabilityFloat16;
  return narrow_type[0] == 16 ? spv::CapabilityInt16 : spv::CapabilityInt8;
}

Scalar scalar_of(const Instruction& number_type);
/// As GLSL spells the type.
std::string type_name(const Module& module, Id type);
/// The elements of an array type, or 0 if it is unsized.
std::uint32_t array_length(const Module& module, Id array);

/// The type of each member, element, column or component. A number has none.
Words part_types(const Module& module, Id type);
/// The type of one of them.
Id part_type(const Module& module, Id composite, std::uint32_t index);
/// Whether `matches` holds for the type, or for that of any part at any depth.
bool holds(const Module& module, Id type, const std::function<bool(const Instruction&)>& matches);
inline bool holds_bool(const Module& module, Id type) {
  return holds(module, type, [](const Instruction& part) { return part.op == spv::OpTypeBool; });
}
inline bool has_elements(const Instruction& type) {
  return type.op == spv::OpTypeArray || type.op == spv::OpTypeMatrix;
}
inline bool holds_array_or_matrix(const Module& module, Id type) {
  return holds(module, type, has_elements);
}
inline bool is_composite(const Instruction& type) {
  return type.op == spv::OpTypeVector || type.op == spv::OpTypeMatrix || is_array(type.op) ||
         type.op == spv::OpTypeStruct;
}
/// The type of the part that one index of an access chain picks.
Id element_type(const Module& module, Id composite, Id index);
/// Whether the host sees this memory, so that its types have offsets and strides.
inline bool is_laid_out(spv::StorageClass storage) {
  return storage == spv::StorageClassStorageBuffer || storage == spv::StorageClassUniform ||
         storage == spv::StorageClassPushConstant;
}

/// Whether each invocation has its own memory of this storage class.
inline bool is_local(std::uint32_t storage) {
  return storage == spv::StorageClassFunction || storage == spv::StorageClassPrivate;
}

/// Whether the variable has the decoration, or else every member of its block.
bool has_throughout(const Module& module, Id variable, spv::Decoration kind);

/// The layout that a type's decorations give it.
Member describe_type(const Module& module, Id type);
/// Bytes that the type takes as a shared variable.
std::uint64_t shared_size(const Module& module, Id type);

enum class Packing : std::uint8_t { std140, std430 };

/// Why GLSL cannot declare this block with that packing and explicit offsets, naming the member.
std::optional<std::string> packing_fault(const Member& block, Packing packing);

/// Whether the block's last member lies further on than the packing would put it.
bool has_gap_before_last(const Member& block, Packing packing);

/// Whether it has so many numbers that code for each of them would take long to compile.
bool is_long(const Module& module, Id type);

}  // namespace crosskern::spirv
