#include "resources.hpp"

#include <unistd.h>

#include "formats.hpp"
#include "support/fail.hpp"

namespace crosskern::vulkan {

Buffer::Buffer(const Context& vk, Allocator& allocator, std::uint64_t size, backend::Memory memory,
               const backend::ExportedMemory* imported)
    : size(size), memory(memory) {
  const bool shared = memory == backend::Memory::shareable;
  const VkExternalMemoryBufferCreateInfo external{
      VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, shared_handle_type};
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .pNext = shared ? &external : nullptr,
                                .size = shared ? size + import_slack : size,
                                .usage = buffer_usage};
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
}

Image::Image(const Context& context, Allocator& allocator,
             const backend::ImageDescription& described)
    : vk(context), description(described) {
  const auto& [format, size, levels, layers] = description;
  const std::uint8_t support = vk.adapter.traits.formats.at(format);
  VkImageCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
      .imageType = static_cast<VkImageType>(size.dimensions - 1),
      .format = native(format),
      .extent = {size.width, size.height, size.depth},
      .mipLevels = levels,
      .arrayLayers = layers,
      .samples = VK_SAMPLE_COUNT_1_BIT,
      .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  if ((support & backend::can_sample) != 0) info.usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
  if ((support & backend::can_store) != 0) info.usage |= VK_IMAGE_USAGE_STORAGE_BIT;
  VkImageFormatProperties properties{};
  if (vk.instance->GetPhysicalDeviceImageFormatProperties(vk.adapter.handle, info.format,
                                                          info.imageType, info.tiling, info.usage,
                                                          0, &properties) != VK_SUCCESS) {
    support::fail(Errc::unsupported, "{} has no {}D images of format {}",
                  vk.adapter.traits.info.name, size.dimensions, name(format));
  }
  handle = CROSSKERN_VK_CREATE(vk, Image, info);
  VkMemoryRequirements needs{};
  vk.GetImageMemoryRequirements(vk.device, handle, &needs);
  piece = allocator.allocate(needs, backend::Memory::device, true);
  check(vk.BindImageMemory(vk.device, handle, piece->memory, piece->offset), "vkBindImageMemory");
}

VkImageView Image::view(const backend::ImageView& part) {
  Owned<VkImageView>& made = views[part];
  if (made != VK_NULL_HANDLE) return made;
  const VkImageViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = handle,
      .viewType = part.layers != 0
                      ? VK_IMAGE_VIEW_TYPE_2D_ARRAY
                      : static_cast<VkImageViewType>(description.extent.dimensions - 1),
      .format = native(description.format),
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, part.first_level, part.levels,
                           part.first_layer, std::max(part.layers, 1U)}};
  return made = CROSSKERN_VK_CREATE(vk, ImageView, info);
}

VkSampler Samplers::get(Sampler sampler, bool for_integers, bool has_levels) {
  Owned<VkSampler>& made = made_[{sampler.filter, sampler.address, for_integers, has_levels}];
  if (made != VK_NULL_HANDLE) return made;
  static constexpr std::array modes{
      VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
      VK_SAMPLER_ADDRESS_MODE_REPEAT, VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT};
  const VkFilter filter = sampler.filter == Filter::linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
  const VkSamplerAddressMode mode = modes.at(static_cast<std::size_t>(sampler.address));
  const VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                 .magFilter = filter,
                                 .minFilter = filter,
                                 .addressModeU = mode,
                                 .addressModeV = mode,
                                 .addressModeW = mode,
                                 .maxLod = has_levels ? VK_LOD_CLAMP_NONE : 0,
                                 .borderColor = for_integers
                                                    ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                                                    : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
  return made = CROSSKERN_VK_CREATE(vk_, Sampler, info);
}

}  // namespace crosskern::vulkan
