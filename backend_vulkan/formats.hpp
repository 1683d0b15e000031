// Vulkan's names for our enumerations.
#pragma once

#include <vulkan/vulkan_core.h>

#include "backend/contract.hpp"

namespace crosskern::vulkan {

inline VkFormat native(Format format) {
  switch (format) {
    case Format::r32f: return VK_FORMAT_R32_SFLOAT;
    case Format::rg32f: return VK_FORMAT_R32G32_SFLOAT;
    case Format::rgba32f: return VK_FORMAT_R32G32B32A32_SFLOAT;
    case Format::r16f: return VK_FORMAT_R16_SFLOAT;
    case Format::rg16f: return VK_FORMAT_R16G16_SFLOAT;
    case Format::rgba16f: return VK_FORMAT_R16G16B16A16_SFLOAT;
    case Format::r8: return VK_FORMAT_R8_UNORM;
    case Format::rg8: return VK_FORMAT_R8G8_UNORM;
    case Format::rgba8: return VK_FORMAT_R8G8B8A8_UNORM;
    case Format::r16: return VK_FORMAT_R16_UNORM;
    case Format::rg16: return VK_FORMAT_R16G16_UNORM;
    case Format::rgba16: return VK_FORMAT_R16G16B16A16_UNORM;
    case Format::r8_snorm: return VK_FORMAT_R8_SNORM;
    case Format::rg8_snorm: return VK_FORMAT_R8G8_SNORM;
    case Format::rgba8_snorm: return VK_FORMAT_R8G8B8A8_SNORM;
    case Format::r16_snorm: return VK_FORMAT_R16_SNORM;
    case Format::rg16_snorm: return VK_FORMAT_R16G16_SNORM;
    case Format::rgba16_snorm: return VK_FORMAT_R16G16B16A16_SNORM;
    case Format::r8ui: return VK_FORMAT_R8_UINT;
    case Format::rg8ui: return VK_FORMAT_R8G8_UINT;
    case Format::rgba8ui: return VK_FORMAT_R8G8B8A8_UINT;
    case Format::r16ui: return VK_FORMAT_R16_UINT;
    case Format::rg16ui: return VK_FORMAT_R16G16_UINT;
    case Format::rgba16ui: return VK_FORMAT_R16G16B16A16_UINT;
    case Format::r32ui: return VK_FORMAT_R32_UINT;
    case Format::rg32ui: return VK_FORMAT_R32G32_UINT;
    case Format::rgba32ui: return VK_FORMAT_R32G32B32A32_UINT;
    case Format::r8i: return VK_FORMAT_R8_SINT;
    case Format::rg8i: return VK_FORMAT_R8G8_SINT;
    case Format::rgba8i: return VK_FORMAT_R8G8B8A8_SINT;
    case Format::r16i: return VK_FORMAT_R16_SINT;
    case Format::rg16i: return VK_FORMAT_R16G16_SINT;
    case Format::rgba16i: return VK_FORMAT_R16G16B16A16_SINT;
    case Format::r32i: return VK_FORMAT_R32_SINT;
    case Format::rg32i: return VK_FORMAT_R32G32_SINT;
    case Format::rgba32i: return VK_FORMAT_R32G32B32A32_SINT;
    case Format::r11f_g11f_b10f: return VK_FORMAT_B10G11R11_UFLOAT_PACK32;
    case Format::rgb10_a2: return VK_FORMAT_A2B10G10R10_UNORM_PACK32;
    case Format::rgb10_a2ui: return VK_FORMAT_A2B10G10R10_UINT_PACK32;
    case Format::rgba8_srgb: return VK_FORMAT_R8G8B8A8_SRGB;
    case Format::depth16: return VK_FORMAT_D16_UNORM;
    case Format::depth32f: return VK_FORMAT_D32_SFLOAT;
  }
  return {};
}

inline VkFilter native(Filter filter) {
  switch (filter) {
    case Filter::nearest: return VK_FILTER_NEAREST;
    case Filter::linear: return VK_FILTER_LINEAR;
  }
  return {};
}

inline VkSamplerAddressMode native(Address address) {
  switch (address) {
    case Address::clamp_to_edge: return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE;
    case Address::clamp_to_border: return VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER;
    case Address::repeat: return VK_SAMPLER_ADDRESS_MODE_REPEAT;
    case Address::mirrored_repeat: return VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT;
  }
  return {};
}

inline VkCompareOp native(DepthTest test) {
  switch (test) {
    case DepthTest::never: return VK_COMPARE_OP_NEVER;
    case DepthTest::less: return VK_COMPARE_OP_LESS;
    case DepthTest::equal: return VK_COMPARE_OP_EQUAL;
    case DepthTest::less_equal: return VK_COMPARE_OP_LESS_OR_EQUAL;
    case DepthTest::greater: return VK_COMPARE_OP_GREATER;
    case DepthTest::not_equal: return VK_COMPARE_OP_NOT_EQUAL;
    case DepthTest::greater_equal: return VK_COMPARE_OP_GREATER_OR_EQUAL;
    case DepthTest::always: return VK_COMPARE_OP_ALWAYS;
  }
  return {};
}

inline VkBorderColor native(Border border, bool for_integers) {
  switch (border) {
    case Border::transparent_black:
      return for_integers ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                          : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK;
    case Border::opaque_black:
      return for_integers ? VK_BORDER_COLOR_INT_OPAQUE_BLACK : VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK;
    case Border::opaque_white:
      return for_integers ? VK_BORDER_COLOR_INT_OPAQUE_WHITE : VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE;
  }
  return {};
}

}  // namespace crosskern::vulkan
