#pragma once

#include <vulkan/vulkan_core.h>

#include "backend/contract.hpp"

namespace crosskern::vulkan {

inline VkFormat native(Format format) {
  // In the order of the enumeration.
  static constexpr std::array<VkFormat, backend::format_count> formats{
      VK_FORMAT_R32_SFLOAT,
      VK_FORMAT_R32G32_SFLOAT,
      VK_FORMAT_R32G32B32A32_SFLOAT,
      VK_FORMAT_R16_SFLOAT,
      VK_FORMAT_R16G16_SFLOAT,
      VK_FORMAT_R16G16B16A16_SFLOAT,
      VK_FORMAT_R8_UNORM,
      VK_FORMAT_R8G8_UNORM,
      VK_FORMAT_R8G8B8A8_UNORM,
      VK_FORMAT_R16_UNORM,
      VK_FORMAT_R16G16_UNORM,
      VK_FORMAT_R16G16B16A16_UNORM,
      VK_FORMAT_R8_SNORM,
      VK_FORMAT_R8G8_SNORM,
      VK_FORMAT_R8G8B8A8_SNORM,
      VK_FORMAT_R16_SNORM,
      VK_FORMAT_R16G16_SNORM,
      VK_FORMAT_R16G16B16A16_SNORM,
      VK_FORMAT_R8_UINT,
      VK_FORMAT_R8G8_UINT,
      VK_FORMAT_R8G8B8A8_UINT,
      VK_FORMAT_R16_UINT,
      VK_FORMAT_R16G16_UINT,
      VK_FORMAT_R16G16B16A16_UINT,
      VK_FORMAT_R32_UINT,
      VK_FORMAT_R32G32_UINT,
      VK_FORMAT_R32G32B32A32_UINT,
      VK_FORMAT_R8_SINT,
      VK_FORMAT_R8G8_SINT,
      VK_FORMAT_R8G8B8A8_SINT,
      VK_FORMAT_R16_SINT,
      VK_FORMAT_R16G16_SINT,
      VK_FORMAT_R16G16B16A16_SINT,
      VK_FORMAT_R32_SINT,
      VK_FORMAT_R32G32_SINT,
      VK_FORMAT_R32G32B32A32_SINT,
      VK_FORMAT_B10G11R11_UFLOAT_PACK32,
      VK_FORMAT_A2B10G10R10_UNORM_PACK32,
      VK_FORMAT_A2B10G10R10_UINT_PACK32,
  };
  return formats.at(static_cast<std::size_t>(format));
}

}  // namespace crosskern::vulkan
