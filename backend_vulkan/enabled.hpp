// What a host has turned on in its device.
#pragma once

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <set>
#include <span>
#include <string>

namespace crosskern::vulkan {

/// The members of a structure of features, all of which are flags.
template <class Features>
std::span<VkBool32> flags_of(Features& features) {
  auto* first = reinterpret_cast<std::byte*>(&features) + sizeof(VkBaseOutStructure);
  return {reinterpret_cast<VkBool32*>(first),
          (sizeof features - sizeof(VkBaseOutStructure)) / sizeof(VkBool32)};
}

std::set<std::string> enabled_extensions(const VkDeviceCreateInfo& info);

/// Clears each flag that the host has left off, in a structure of this type or in those of
/// Vulkan 1.1 to 1.3 that took it over.
void keep_enabled(const VkDeviceCreateInfo& info, VkStructureType type, std::span<VkBool32> flags);

}  // namespace crosskern::vulkan
