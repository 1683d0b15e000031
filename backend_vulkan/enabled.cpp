#include "enabled.hpp"

#include <algorithm>
#include <array>

#include "extensions.hpp"

namespace crosskern::vulkan {
namespace {

// A structure whose members stand, in the same order, in that of a version of Vulkan.
struct Promotion {
  VkStructureType type;
  VkStructureType holder;
  std::size_t offset;
};

constexpr auto promotions = std::to_array<Promotion>({
    {DEVICE_STRUCTURE(16BIT_STORAGE_FEATURES), DEVICE_STRUCTURE(VULKAN_1_1_FEATURES),
     offsetof(VkPhysicalDeviceVulkan11Features, storageBuffer16BitAccess)},
    {DEVICE_STRUCTURE(VARIABLE_POINTERS_FEATURES), DEVICE_STRUCTURE(VULKAN_1_1_FEATURES),
     offsetof(VkPhysicalDeviceVulkan11Features, variablePointersStorageBuffer)},
    {DEVICE_STRUCTURE(8BIT_STORAGE_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, storageBuffer8BitAccess)},
    {DEVICE_STRUCTURE(SHADER_ATOMIC_INT64_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, shaderBufferInt64Atomics)},
    {DEVICE_STRUCTURE(SHADER_FLOAT16_INT8_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, shaderFloat16)},
    {DEVICE_STRUCTURE(DESCRIPTOR_INDEXING_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, shaderInputAttachmentArrayDynamicIndexing)},
    {DEVICE_STRUCTURE(SCALAR_BLOCK_LAYOUT_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, scalarBlockLayout)},
    {DEVICE_STRUCTURE(UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES),
     DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, uniformBufferStandardLayout)},
    {DEVICE_STRUCTURE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES),
     DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, shaderSubgroupExtendedTypes)},
    {DEVICE_STRUCTURE(TIMELINE_SEMAPHORE_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, timelineSemaphore)},
    {DEVICE_STRUCTURE(VULKAN_MEMORY_MODEL_FEATURES), DEVICE_STRUCTURE(VULKAN_1_2_FEATURES),
     offsetof(VkPhysicalDeviceVulkan12Features, vulkanMemoryModel)},
    {DEVICE_STRUCTURE(IMAGE_ROBUSTNESS_FEATURES), DEVICE_STRUCTURE(VULKAN_1_3_FEATURES),
     offsetof(VkPhysicalDeviceVulkan13Features, robustImageAccess)},
    {DEVICE_STRUCTURE(SUBGROUP_SIZE_CONTROL_FEATURES), DEVICE_STRUCTURE(VULKAN_1_3_FEATURES),
     offsetof(VkPhysicalDeviceVulkan13Features, subgroupSizeControl)},
    {DEVICE_STRUCTURE(ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES),
     DEVICE_STRUCTURE(VULKAN_1_3_FEATURES),
     offsetof(VkPhysicalDeviceVulkan13Features, shaderZeroInitializeWorkgroupMemory)},
    {DEVICE_STRUCTURE(SHADER_INTEGER_DOT_PRODUCT_FEATURES), DEVICE_STRUCTURE(VULKAN_1_3_FEATURES),
     offsetof(VkPhysicalDeviceVulkan13Features, shaderIntegerDotProduct)},
});

const void* find_flags(const VkDeviceCreateInfo& info, VkStructureType type) {
  if (type == DEVICE_STRUCTURE(FEATURES_2) && info.pEnabledFeatures != nullptr)
    return info.pEnabledFeatures;
  const auto* const promotion = std::ranges::find(promotions, type, &Promotion::type);
  for (const auto* each = static_cast<const VkBaseInStructure*>(info.pNext); each != nullptr;
       each = each->pNext) {
    if (each->sType == type) return each + 1;
    if (promotion != promotions.end() && each->sType == promotion->holder)
      return reinterpret_cast<const std::byte*>(each) + promotion->offset;
  }
  return nullptr;
}

}  // namespace

std::set<std::string> enabled_extensions(const VkDeviceCreateInfo& info) {
  return {info.ppEnabledExtensionNames, info.ppEnabledExtensionNames + info.enabledExtensionCount};
}

void keep_enabled(const VkDeviceCreateInfo& info, VkStructureType type, std::span<VkBool32> flags) {
  const auto* enabled = static_cast<const VkBool32*>(find_flags(info, type));
  for (std::size_t i = 0; i < flags.size(); ++i) {
    // The padding at a structure's end is zero in `flags`, so the host's is never read.
    if (flags[i] != VK_FALSE && (enabled == nullptr || enabled[i] == VK_FALSE)) flags[i] = VK_FALSE;
  }
}

}  // namespace crosskern::vulkan
