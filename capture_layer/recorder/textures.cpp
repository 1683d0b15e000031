#include "capture_layer/recorder/textures.hpp"

#include "backend_vulkan/formats.hpp"
#include "support/fail.hpp"

namespace crosskern::capture {
namespace {

[[noreturn]] void refuse(const Resource& resource, std::string_view what) {
  support::fail(Errc::unsupported, "'{}' has {}, which cases cannot express yet", resource.name,
                what);
}

}  // namespace

Format format_of(const Resource& resource, VkFormat format) {
  for (int i = 0; i <= static_cast<int>(Format::rgb10_a2ui); ++i) {
    if (vulkan::native(static_cast<Format>(i)) == format) return static_cast<Format>(i);
  }
  refuse(resource, fmt::format("VkFormat {}", static_cast<int>(format)));
}

// A view of one level and one layer is an image of its own to the shader.
Extent extent_of(const Resource& resource, const ViewFacts& view) {
  if (view.type == VK_IMAGE_VIEW_TYPE_CUBE || view.type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY)
    refuse(resource, "a cube image");
  if (view.type > VK_IMAGE_VIEW_TYPE_3D) refuse(resource, "an array image");
  if (view.range.levelCount > 1 && resource.kind != ResourceKind::storage_image)
    refuse(resource, "mip levels");
  if (view.is_swizzled) refuse(resource, "a view that swizzles");
  const auto [width, height, depth] = view.extent;
  if (view.type == VK_IMAGE_VIEW_TYPE_1D) return {width};
  return view.type == VK_IMAGE_VIEW_TYPE_2D ? Extent(width, height) : Extent(width, height, depth);
}

Sampler sampler_of(const Resource& resource, const SamplerFacts& sampler,
                   std::uint32_t dimensions) {
  const VkSamplerCreateInfo& info = sampler.info;
  if (info.sType != VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO)
    support::fail(Errc::unsupported, "'{}' holds no sampler", resource.name);
  if (info.unnormalizedCoordinates != VK_FALSE) refuse(resource, "unnormalized coordinates");
  if (info.compareEnable != VK_FALSE) refuse(resource, "a sampler that compares");
  if (info.anisotropyEnable != VK_FALSE && info.maxAnisotropy > 1) refuse(resource, "anisotropy");
  if (info.magFilter != info.minFilter) refuse(resource, "separate filters");
  if (info.magFilter > VK_FILTER_LINEAR || sampler.reduces)
    refuse(resource, "a cubic, minimum or maximum filter");
  if ((dimensions > 1 && info.addressModeV != info.addressModeU) ||
      (dimensions > 2 && info.addressModeW != info.addressModeU))
    refuse(resource, "addressing by axis");
  const Filter filter = info.magFilter == VK_FILTER_LINEAR ? Filter::linear : Filter::nearest;
  switch (info.addressModeU) {
    case VK_SAMPLER_ADDRESS_MODE_REPEAT: return {filter, Address::repeat};
    case VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT: return {filter, Address::mirrored_repeat};
    case VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE: return {filter, Address::clamp_to_edge};
    case VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER:
      if (info.borderColor > VK_BORDER_COLOR_INT_TRANSPARENT_BLACK)
        refuse(resource, "a border that is not transparent black");
      return {filter, Address::clamp_to_border};
    default: refuse(resource, "mirrored clamping");
  }
}

}  // namespace crosskern::capture
