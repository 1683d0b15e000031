#include "capture_layer/recorder/textures.hpp"

#include "backend_vulkan/formats.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"
#include "support/sampler.hpp"

namespace crosskern::capture {
namespace {

[[noreturn]] void refuse(const Resource& resource, std::string_view what) {
  support::fail(Errc::unsupported, "'{}' has {}, which cases cannot express yet", resource.name,
                what);
}

template <class Enum, class Native>
Enum ours(const Resource& resource, Native value, std::string_view what) {
  const auto found =
      support::find_native<Enum>(value, [](Enum each) { return vulkan::native(each); });
  if (!found) refuse(resource, what);
  return *found;
}

}  // namespace

Format format_of(const Resource& resource, VkFormat format) {
  return ours<Format>(resource, format, fmt::format("VkFormat {}", static_cast<int>(format)));
}

// To the shader a view is an image of its own.
support::ImageShape shape_of(const Resource& resource, const Descriptor& descriptor) {
  const ViewFacts& view = descriptor.view;
  if (view.is_swizzled) refuse(resource, "a view that swizzles");
  const auto [width, height, depth] = view.extent;
  support::ImageShape shape{
      format_of(resource, descriptor.format), {width, height}, view.range.levelCount};
  if (view.type == VK_IMAGE_VIEW_TYPE_1D || view.type == VK_IMAGE_VIEW_TYPE_1D_ARRAY)
    shape.extent = width;
  if (view.type == VK_IMAGE_VIEW_TYPE_3D) shape.extent = {width, height, depth};
  shape.cube = view.type == VK_IMAGE_VIEW_TYPE_CUBE || view.type == VK_IMAGE_VIEW_TYPE_CUBE_ARRAY;
  if (view.type >= VK_IMAGE_VIEW_TYPE_1D_ARRAY)
    shape.layers = view.range.layerCount / (shape.cube ? support::cube_faces : 1);
  // A copy of depths starts at a multiple of 4 bytes.
  if (shape.format == Format::depth16 && shape.offset_of(shape.levels - 1) % 4 != 0)
    refuse(resource, "levels of 16-bit depths with an odd number of texels");
  return shape;
}

Sampler sampler_of(const Resource& resource, const SamplerFacts& facts) {
  const VkSamplerCreateInfo& info = facts.info;
  if (info.sType != VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO)
    support::fail(Errc::unsupported, "'{}' holds no sampler", resource.name);
  if (info.unnormalizedCoordinates != VK_FALSE) refuse(resource, "unnormalized coordinates");
  if (info.anisotropyEnable != VK_FALSE && info.maxAnisotropy > 1) refuse(resource, "anisotropy");
  if (info.mipLodBias != 0) refuse(resource, "a bias on the level of detail");
  if (facts.reduces) refuse(resource, "a minimum or maximum filter");
  const auto filter = [&](VkFilter each) { return ours<Filter>(resource, each, "a cubic filter"); };
  const auto address = [&](VkSamplerAddressMode each) {
    return ours<Address>(resource, each, "mirrored clamping");
  };
  Sampler sampler{.filter = filter(info.magFilter),
                  .address = address(info.addressModeU),
                  .level_filter = info.mipmapMode == VK_SAMPLER_MIPMAP_MODE_LINEAR
                                      ? Filter::linear
                                      : Filter::nearest,
                  .min_level = std::max(info.minLod, 0.0F),
                  .max_level = std::max(info.maxLod, 0.0F)};
  if (info.minFilter != info.magFilter) sampler.min_filter = filter(info.minFilter);
  if (info.addressModeV != info.addressModeU) sampler.address_y = address(info.addressModeV);
  if (info.addressModeW != info.addressModeU) sampler.address_z = address(info.addressModeW);
  if (info.compareEnable != VK_FALSE)
    sampler.compare = ours<DepthTest>(resource, info.compareOp, "an unknown depth test");
  if (std::ranges::count(support::addresses(sampler), Address::clamp_to_border) == 0)
    return sampler;
  for (const Border border : support::enumerators<Border>()) {
    sampler.border = border;
    if (info.borderColor == vulkan::native(border, false) ||
        info.borderColor == vulkan::native(border, true))
      return sampler;
  }
  refuse(resource, "a border of a custom colour");
}

}  // namespace crosskern::capture
