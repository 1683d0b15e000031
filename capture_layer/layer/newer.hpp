// The parts of Vulkan that the layer follows, and that the oldest supported headers lack.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstdint>

namespace crosskern::capture::newer {

// VK_KHR_maintenance5
inline constexpr std::int32_t buffer_usage_type = 1000470006;
struct BufferUsage {
  VkStructureType type;
  const void* next;
  std::uint64_t usage;
};

// VK_KHR_maintenance6
struct BindSets {
  VkStructureType type;
  const void* next;
  VkShaderStageFlags stages;
  VkPipelineLayout layout;
  std::uint32_t first;
  std::uint32_t count;
  const VkDescriptorSet* sets;
  std::uint32_t offset_count;
  const std::uint32_t* offsets;
};
struct PushConstants {
  VkStructureType type;
  const void* next;
  VkPipelineLayout layout;
  VkShaderStageFlags stages;
  std::uint32_t offset;
  std::uint32_t size;
  const void* values;
};
struct PushSet {
  VkStructureType type;
  const void* next;
  VkShaderStageFlags stages;
  VkPipelineLayout layout;
  std::uint32_t set;
  std::uint32_t count;
  const VkWriteDescriptorSet* writes;
};
struct PushSetWithTemplate {
  VkStructureType type;
  const void* next;
  VkDescriptorUpdateTemplate update;
  VkPipelineLayout layout;
  std::uint32_t set;
  const void* data;
};

// VK_EXT_shader_object
using Shader = struct ShaderObject*;
inline constexpr std::int32_t shader_object_type = 1000482000;
inline constexpr std::int32_t spirv_code = 1;
inline constexpr VkFlags shader_has_full_subgroups = 4;
struct ShaderInfo {
  VkStructureType type;
  const void* next;
  VkFlags flags;
  VkShaderStageFlagBits stage;
  VkShaderStageFlags next_stage;
  std::int32_t code_type;
  std::size_t code_size;
  const void* code;
  const char* entry;
  std::uint32_t layout_count;
  const VkDescriptorSetLayout* layouts;
  std::uint32_t push_range_count;
  const VkPushConstantRange* push_ranges;
  const VkSpecializationInfo* specialization;
};

}  // namespace crosskern::capture::newer
