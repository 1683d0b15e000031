#include "resources.hpp"

#include <unistd.h>

#include <bit>

#include "formats.hpp"
#include "support/fail.hpp"
#include "support/sampler.hpp"

namespace crosskern::vulkan {

Buffer::Buffer(const Context& vk, Allocator& allocator, std::uint64_t size, backend::Memory memory,
               const backend::ExportedMemory* imported)
    : size(size), memory(memory), usage(buffer_usage) {
  const bool shared = memory == backend::Memory::shareable;
  if (vk.is_hosts && !shared) usage |= usage_for_drawing;
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, shared_handle_type};
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = shared ? &external : nullptr,
                                .size = shared ? size + import_slack : size,
                                .usage = usage};
  try {
    handle = CROSSKERN_VK_CREATE(vk, Buffer, info);
    VkMemoryRequirements needs{};
    vk.GetBufferMemoryRequirements(vk.device, handle, &needs);
    // VUID-VkMemoryAllocateInfo-allocationSize-01742
    if (imported != nullptr && imported->allocation_size != needs.size) {
      support::fail(Errc::unsupported, "{} (vulkan) needs {} bytes for a buffer that was given {}",
                    vk.adapter.traits.info.name, needs.size, imported->allocation_size);
    }
    const VkMemoryDedicatedAllocateInfo dedicated{
        .sType = VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO, .buffer = handle};
    const VkExportMemoryAllocateInfo exporting{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
                                               &dedicated, shared_handle_type};
    const VkImportMemoryFdInfoKHR importing{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, &dedicated,
                                            shared_handle_type,
                                            imported != nullptr ? imported->fd : -1};
    const void* chain = imported != nullptr ? static_cast<const void*>(&importing) : &exporting;
    piece = allocator.allocate(needs, memory, false, shared ? chain : nullptr);
  } catch (const Error&) {
    if (imported != nullptr) close(imported->fd);  // Only a successful import takes it.
    throw;
  }
  check(vk.BindBufferMemory(vk.device, handle, piece->memory, piece->offset), "vkBindBufferMemory");
  mapped = piece->mapped;
  identity = std::bit_cast<std::uint64_t>(VkBuffer{handle});
}

Buffer::Buffer(const VulkanBuffer& hosts, std::string name)
    : handle(VK_NULL_HANDLE, hosts.buffer, nullptr),
      size(hosts.offset + hosts.size),
      usage(hosts.usage),
      label(std::move(name)) {
  identity = std::bit_cast<std::uint64_t>(hosts.buffer);
}

Image::Image(const Context& context, Allocator& allocator, const backend::ImageShape& wanted)
    : vk(context),
      shape(wanted),
      usage(VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT) {
  const Extent& size = shape.extent;
  const std::uint8_t support = vk.adapter.traits.formats.at(shape.format);
  if ((support & backend::can_sample) != 0) usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
  if ((support & backend::can_store) != 0) usage |= VK_IMAGE_USAGE_STORAGE_BIT;
  const VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .flags = shape.cube ? VkImageCreateFlags{VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT} : 0,
      .imageType = static_cast<VkImageType>(size.dimensions - 1),
      .format = native(shape.format),
      .extent = {size.width, size.height, size.depth},
      .mipLevels = shape.levels,
      .arrayLayers = shape.slices(),
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = usage};
  VkImageFormatProperties most{};
  if (vk.instance->GetPhysicalDeviceImageFormatProperties(vk.adapter.handle, info.format,
                                                          info.imageType, info.tiling, usage,
                                                          info.flags, &most) != VK_SUCCESS ||
      size.width > most.maxExtent.width || info.mipLevels > most.maxMipLevels ||
      info.arrayLayers > most.maxArrayLayers) {
    support::fail(Errc::unsupported, "{} (vulkan) can have no {}", vk.adapter.traits.info.name,
                  to_text(shape));
  }
  handle = CROSSKERN_VK_CREATE(vk, Image, info);
  VkMemoryRequirements needs{};
  vk.GetImageMemoryRequirements(vk.device, handle, &needs);
  piece = allocator.allocate(needs, backend::Memory::device, true);
  check(vk.BindImageMemory(vk.device, handle, piece->memory, piece->offset), "vkBindImageMemory");
  identity = std::bit_cast<std::uint64_t>(VkImage{handle});
}

Image::Image(const Context& context, const VulkanImage& hosts, const backend::ImageShape& stated,
             std::string name)
    : vk(context),
      shape(stated),
      usage(hosts.usage),
      layout(hosts.layout),
      label(std::move(name)),
      handle(VK_NULL_HANDLE, hosts.image, nullptr) {
  identity = std::bit_cast<std::uint64_t>(hosts.image);
}

VkImageAspectFlags Image::aspect() const {
  return describe(shape.format).depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

VkImageSubresourceRange Image::everything() const {
  return {aspect(), 0, shape.levels, 0, shape.slices()};
}

VkImageView Image::view(const backend::ImageView& part) {
  Owned<VkImageView>& made = views[part];
  if (made != VK_NULL_HANDLE) return made;
  auto type = static_cast<VkImageViewType>(shape.extent.dimensions - 1);
  if (part.is_array)
    type =
        type == VK_IMAGE_VIEW_TYPE_1D ? VK_IMAGE_VIEW_TYPE_1D_ARRAY : VK_IMAGE_VIEW_TYPE_2D_ARRAY;
  if (part.is_cube) type = part.is_array ? VK_IMAGE_VIEW_TYPE_CUBE_ARRAY : VK_IMAGE_VIEW_TYPE_CUBE;
  const VkImageViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = handle,
      .viewType = type,
      .format = native(shape.format),
      .subresourceRange = {aspect(), part.first_level, part.levels, part.first_slice, part.slices}};
  return made = CROSSKERN_VK_CREATE(vk, ImageView, info);
}

VkSampler Samplers::get(Sampler sampler, bool for_integers, bool has_levels) {
  // Where the level of detail decides nothing, a software driver can leave it out.
  if (!has_levels && support::min_filter(sampler) == sampler.filter)
    sampler.min_level = sampler.max_level = 0;
  Owned<VkSampler>& made = made_[{sampler, for_integers}];
  if (made != VK_NULL_HANDLE) return made;
  const auto [x, y, z] = support::addresses(sampler);
  const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                 .magFilter = native(sampler.filter),
                                 .minFilter = native(support::min_filter(sampler)),
                                 .mipmapMode = sampler.level_filter == Filter::linear
                                                   ? VK_SAMPLER_MIPMAP_MODE_LINEAR
                                                   : VK_SAMPLER_MIPMAP_MODE_NEAREST,
                                 .addressModeU = native(x),
                                 .addressModeV = native(y),
                                 .addressModeW = native(z),
                                 .compareEnable = sampler.compare ? VK_TRUE : VK_FALSE,
                                 .compareOp = native(sampler.compare.value_or(DepthTest::never)),
                                 .minLod = sampler.min_level,
                                 .maxLod = sampler.max_level,
                                 .borderColor = native(sampler.border, for_integers)};
  return made = CROSSKERN_VK_CREATE(vk_, Sampler, info);
}

}  // namespace crosskern::vulkan
