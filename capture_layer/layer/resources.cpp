// Follows buffers, images, their views and samplers, and lets the layer copy from them.
#include <algorithm>

#include "capture_layer/layer/device.hpp"

namespace crosskern::capture {
namespace {

using Allocator = const VkAllocationCallbacks*;

/// A buffer's description, with copying allowed if a dispatch can read the buffer.
struct CopyableBuffer {
  explicit CopyableBuffer(const VkBufferCreateInfo& given) : info(given) {
    constexpr VkFlags readable =
        VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
        VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
        VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const auto* wide = find_in_chain<newer::BufferUsage>(given.pNext, newer::buffer_usage_type);
    usage = wide != nullptr ? *wide : newer::BufferUsage{.usage = given.usage};
    // A link further down the program's chain cannot be replaced.
    if ((usage.usage & readable) == 0 || (wide != nullptr && wide != given.pNext)) return;
    usage.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    info.usage |= VK_BUFFER_USAGE_TRANSFER_SRC_BIT;
    if (wide != nullptr) info.pNext = &usage;
  }
  CopyableBuffer(const CopyableBuffer&) = delete;
  CopyableBuffer& operator=(const CopyableBuffer&) = delete;

  VkBufferCreateInfo info;
  newer::BufferUsage usage;
};

// An image that is shared with another API must stay as both sides describe it.
VkImageCreateInfo copyable(const Device& d, const VkImageCreateInfo& given) {
  VkImageCreateInfo info = given;
  info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
  VkImageFormatProperties support;
  const bool may_change =
      (given.usage & (VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT)) != 0 &&
      given.tiling != VK_IMAGE_TILING_DRM_FORMAT_MODIFIER_EXT &&
      find_in_chain<void>(given.pNext, VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO) ==
          nullptr &&
      d.get_image_support(d.physical, info.format, info.imageType, info.tiling, info.usage,
                          info.flags, &support) == VK_SUCCESS;
  return may_change ? info : given;
}

VkResult create_buffer(VkDevice device, const VkBufferCreateInfo* info, Allocator allocator,
                       VkBuffer* out) {
  Device& d = device_of(device);
  const CopyableBuffer changed(*info);
  const VkResult result = d.next(create_buffer)(device, &changed.info, allocator, out);
  if (result != VK_SUCCESS) return result;
  const bool can_copy = (changed.usage.usage & VK_BUFFER_USAGE_TRANSFER_SRC_BIT) != 0 &&
                        (info->flags & VK_BUFFER_CREATE_PROTECTED_BIT) == 0;
  const auto lock = lock_layer();
  // A sparse buffer is never bound to one piece of memory, and so stands for its own.
  d.buffers[*out] = std::make_shared<Buffer>(
      Buffer{*out, info->size, can_copy, reinterpret_cast<std::uint64_t>(*out)});
  return result;
}

void get_buffer_requirements(VkDevice device, const VkDeviceBufferMemoryRequirements* info,
                             VkMemoryRequirements2* out) {
  const CopyableBuffer changed(*info->pCreateInfo);
  const VkDeviceBufferMemoryRequirements question{info->sType, info->pNext, &changed.info};
  device_of(device).next(get_buffer_requirements)(device, &question, out);
}

void note_memory(Device& d, VkBuffer handle, VkDeviceMemory memory, VkDeviceSize offset) {
  const auto lock = lock_layer();
  if (const auto buffer = lookup(d.buffers, handle)) {
    buffer->memory = reinterpret_cast<std::uint64_t>(memory);
    buffer->offset = offset;
  }
}

VkResult bind_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset) {
  Device& d = device_of(device);
  note_memory(d, buffer, memory, offset);
  return d.next(bind_memory)(device, buffer, memory, offset);
}

VkResult bind_memory2(VkDevice device, std::uint32_t count, const VkBindBufferMemoryInfo* infos) {
  Device& d = device_of(device);
  for (const VkBindBufferMemoryInfo& info : std::span(infos, count))
    note_memory(d, info.buffer, info.memory, info.memoryOffset);
  return d.next(bind_memory2)(device, count, infos);
}

VkDeviceAddress get_address(VkDevice device, const VkBufferDeviceAddressInfo* info) {
  Device& d = device_of(device);
  const VkDeviceAddress address = d.next(get_address)(device, info);
  const auto lock = lock_layer();
  if (const auto buffer = lookup(d.buffers, info->buffer)) buffer->address = address;
  return address;
}

// The hook for vkDestroyBuffer and vkFreeMemory.
template <auto Reprieves, class Handle>
void destroy_later(VkDevice device, Handle handle, Allocator allocator) {
  Device& d = device_of(device);
  const auto next = d.next(destroy_later<Reprieves, Handle>);
  const auto key = reinterpret_cast<std::uint64_t>(handle);
  if (const auto lock = lock_layer()) {
    if constexpr (std::is_same_v<Handle, VkBuffer>) {
      d.buffers.erase(handle);
    } else {
      for (const auto& [each, buffer] : d.buffers) {
        if (buffer->memory == key) buffer->address = 0;
      }
    }
    const auto reprieve = lookup(d.*Reprieves, key).lock();
    (d.*Reprieves).erase(key);
    if (reprieve) {
      const auto own = allocator != nullptr ? std::optional(*allocator) : std::nullopt;
      reprieve->destroy = [=] { next(device, handle, own ? &*own : nullptr); };
      return;
    }
  }
  next(device, handle, allocator);
}

VkResult create_buffer_view(VkDevice device, const VkBufferViewCreateInfo* info,
                            Allocator allocator, VkBufferView* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_buffer_view)(device, info, allocator, out);
  const auto lock = lock_layer();
  if (result == VK_SUCCESS)
    d.buffer_views[*out] = {lookup(d.buffers, info->buffer), info->offset, info->range,
                            info->format};
  return result;
}

VkResult create_image(VkDevice device, const VkImageCreateInfo* info, Allocator allocator,
                      VkImage* out) {
  Device& d = device_of(device);
  const VkImageCreateInfo changed = copyable(d, *info);
  const VkResult result = d.next(create_image)(device, &changed, allocator, out);
  if (result != VK_SUCCESS) return result;
  const bool can_copy = (changed.usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) != 0 &&
                        (info->flags & VK_IMAGE_CREATE_PROTECTED_BIT) == 0;
  const auto lock = lock_layer();
  d.images[*out] = std::make_shared<Image>(Image{*out, changed, can_copy});
  return result;
}

void get_image_requirements(VkDevice device, const VkDeviceImageMemoryRequirements* info,
                            VkMemoryRequirements2* out) {
  const Device& d = device_of(device);
  const VkImageCreateInfo changed = copyable(d, *info->pCreateInfo);
  VkDeviceImageMemoryRequirements question = *info;
  question.pCreateInfo = &changed;
  d.next(get_image_requirements)(device, &question, out);
}

// By how many bits the second and third planes of a video format are narrower and lower.
std::pair<std::uint32_t, std::uint32_t> chroma_shifts(VkFormat format) {
  // Each depth has five in a row: 4:2:0 twice, 4:2:2 twice, and 4:4:4.
  for (const VkFormat first :
       {VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM, VK_FORMAT_G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
        VK_FORMAT_G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16,
        VK_FORMAT_G16_B16_R16_3PLANE_420_UNORM}) {
    if (format >= first && format < first + 4) return {1, format < first + 2 ? 1 : 0};
  }
  return {0, 0};
}

ViewFacts describe_view(const VkImageViewCreateInfo& view, const VkImageCreateInfo& image) {
  VkImageSubresourceRange range = view.subresourceRange;
  range.levelCount = std::min(range.levelCount, image.mipLevels - range.baseMipLevel);
  range.layerCount = std::min(range.layerCount, image.arrayLayers - range.baseArrayLayer);
  const bool is_chroma =
      (range.aspectMask & (VK_IMAGE_ASPECT_PLANE_1_BIT | VK_IMAGE_ASPECT_PLANE_2_BIT)) != 0;
  const auto [x, y] = chroma_shifts(is_chroma ? image.format : VK_FORMAT_UNDEFINED);
  const auto side = [&](std::uint32_t whole) { return std::max(whole >> range.baseMipLevel, 1U); };
  const auto moves = [](VkComponentSwizzle given, VkComponentSwizzle own) {
    return given != VK_COMPONENT_SWIZZLE_IDENTITY && given != own;
  };
  const auto [r, g, b, a] = view.components;
  return {view.viewType,
          {side(image.extent.width >> x), side(image.extent.height >> y), side(image.extent.depth)},
          range,
          moves(r, VK_COMPONENT_SWIZZLE_R) || moves(g, VK_COMPONENT_SWIZZLE_G) ||
              moves(b, VK_COMPONENT_SWIZZLE_B) || moves(a, VK_COMPONENT_SWIZZLE_A)};
}

VkResult create_image_view(VkDevice device, const VkImageViewCreateInfo* info, Allocator allocator,
                           VkImageView* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_image_view)(device, info, allocator, out);
  const auto lock = lock_layer();
  if (const auto image = lookup(d.images, info->image); image && result == VK_SUCCESS) {
    d.image_views[*out] = {
        .format = info->format, .image = image, .view = describe_view(*info, image->info)};
  }
  return result;
}

VkResult create_sampler(VkDevice device, const VkSamplerCreateInfo* info, Allocator allocator,
                        VkSampler* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_sampler)(device, info, allocator, out);
  if (result != VK_SUCCESS) return result;
  const auto* mode = find_in_chain<VkSamplerReductionModeCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_SAMPLER_REDUCTION_MODE_CREATE_INFO);
  SamplerFacts facts{
      *info, mode != nullptr && mode->reductionMode != VK_SAMPLER_REDUCTION_MODE_WEIGHTED_AVERAGE};
  facts.info.pNext = nullptr;
  const auto lock = lock_layer();
  d.samplers[*out] = facts;
  return result;
}

}  // namespace

std::vector<Hook> resource_hooks() {
  return {{"vkCreateBuffer", create_buffer},
          {"vkDestroyBuffer", destroy_later<&Device::reprieved_buffers, VkBuffer>},
          {"vkFreeMemory", destroy_later<&Device::reprieved_memory, VkDeviceMemory>},
          {"vkGetBufferDeviceAddress", get_address},
          {"vkGetDeviceBufferMemoryRequirements", get_buffer_requirements},
          {"vkBindBufferMemory", bind_memory},
          {"vkBindBufferMemory2", bind_memory2},
          {"vkCreateBufferView", create_buffer_view},
          {"vkDestroyBufferView", destroy<&Device::buffer_views, VkBufferView>},
          {"vkCreateImage", create_image},
          {"vkDestroyImage", destroy<&Device::images, VkImage>},
          {"vkGetDeviceImageMemoryRequirements", get_image_requirements},
          {"vkCreateImageView", create_image_view},
          {"vkDestroyImageView", destroy<&Device::image_views, VkImageView>},
          {"vkCreateSampler", create_sampler},
          {"vkDestroySampler", destroy<&Device::samplers, VkSampler>}};
}

}  // namespace crosskern::capture
