// What crosskern/vulkan.hpp declares.
#include "backend/host.hpp"

#include "device.hpp"
#include "formats.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"
#include "support/names.hpp"

namespace crosskern {
namespace {

using support::fail;

void require_given(const void* handle, std::string_view name) {
  if (handle == nullptr) fail(Errc::invalid_argument, "{} is null", name);
}

vulkan::Device& adopted(const Device& device) {
  return static_cast<vulkan::Device&>(backend::adopted_device(device, Backend::vulkan));
}

}  // namespace

Device adopt_device(const VulkanHost& host, const DeviceOptions& options) {
  require_given(host.instance, "VulkanHost::instance");
  require_given(host.physical_device, "VulkanHost::physical_device");
  require_given(host.device, "VulkanHost::device");
  require_given(host.create_info, "VulkanHost::create_info");
  require_given(host.queue, "VulkanHost::queue");
  if (host.api_version < VK_API_VERSION_1_1)
    fail(Errc::invalid_argument,
         "VulkanHost::api_version must be the instance's, and at least 1.1");
  const std::span queues(host.create_info->pQueueCreateInfos,
                         host.create_info->queueCreateInfoCount);
  if (std::ranges::count(queues, host.queue_family, &VkDeviceQueueCreateInfo::queueFamilyIndex) ==
      0)
    fail(Errc::invalid_argument, "the host's device has no queue in family {}", host.queue_family);
  return backend::adopt(options, [&](const backend::OpenOptions& how) -> backend::Adopted {
    try {
      auto device = std::make_unique<vulkan::Device>(host, how);
      const bool robust = device->context().adapter.extensions.chain->features.robustBufferAccess;
      return {std::move(device), robust};
    } catch (const Error& error) {
      if (error.code() != Errc::no_device) throw;
      fail(Errc::unsupported, "as the host has made it, {}", error.what());
    }
  });
}

AnyBuffer wrap_buffer(const Device& device, const VulkanBuffer& buffer, const std::string& label) {
  const vulkan::Context& vk = adopted(device).context();
  require_given(buffer.buffer, "VulkanBuffer::buffer");
  if (buffer.usage == 0) fail(Errc::invalid_argument, "VulkanBuffer::usage is not set");
  VkMemoryRequirements memory{};
  vk.GetBufferMemoryRequirements(vk.device, buffer.buffer, &memory);
  if (buffer.size == 0 || buffer.offset > memory.size ||
      buffer.size > memory.size - buffer.offset) {
    fail(Errc::invalid_argument,
         "cannot wrap {} bytes at offset {} of a buffer that has at most {}", buffer.size,
         buffer.offset, memory.size);
  }
  return backend::wrap(device, std::make_unique<vulkan::Buffer>(buffer, label), buffer.offset,
                       buffer.size, label);
}

Image wrap_image(const Device& device, const VulkanImage& image, const std::string& label) {
  const vulkan::Context& vk = adopted(device).context();
  require_given(image.image, "VulkanImage::image");
  if (image.usage == 0) fail(Errc::invalid_argument, "VulkanImage::usage is not set");
  if (image.layout == VK_IMAGE_LAYOUT_UNDEFINED || image.layout == VK_IMAGE_LAYOUT_PREINITIALIZED)
    fail(Errc::invalid_argument, "VulkanImage::layout must be one that an image can return to");
  const auto format =
      support::find_native<Format>(image.format, [](Format each) { return vulkan::native(each); });
  if (!format)
    fail(Errc::unsupported, "crosskern lacks VkFormat {}", static_cast<int>(image.format));
  const auto shape = support::ImageShape::of(*format, image.extent,
                                             {label, image.levels, image.layers, image.cube});
  return backend::wrap(device, std::make_unique<vulkan::Image>(vk, image, shape, label), shape,
                       label);
}

VulkanBuffer vulkan_buffer(const AnyBuffer& buffer) {
  const backend::Range range = backend::hand_out(buffer, Backend::vulkan);
  const auto& ours = static_cast<const vulkan::Buffer&>(*range.buffer);
  if (ours.memory == backend::Memory::shareable)
    fail(Errc::unsupported, "'{}' is shared with other devices, so the host cannot have it",
         buffer.label());
  return {ours.handle, range.offset, range.size, ours.usage};
}

VulkanImage vulkan_image(const Image& image) {
  const auto& ours = static_cast<const vulkan::Image&>(backend::hand_out(image, Backend::vulkan));
  const auto& [format, extent, levels, layers, cube] = ours.shape;
  return {ours.handle, vulkan::native(format), extent, ours.usage, ours.layout, levels, layers,
          cube};
}

VulkanRecording record_into(VkCommandBuffer target, const Commands& commands) {
  require_given(target, "the command buffer");
  return detail::Handles::make<VulkanRecording>(backend::lend(
      commands, Backend::vulkan,
      [target](backend::Batch& batch) { static_cast<vulkan::Batch&>(batch).record_into(target); }));
}

// A wait holds back all later submissions, and a signal follows all earlier ones ("Semaphores").
void wait_on_queue(const Device& device, VkSemaphore semaphore, std::uint64_t value) {
  require_given(semaphore, "the semaphore");
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                             nullptr, 1, &value};
  adopted(device).submit_to_queue({VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, 1, &semaphore, &stages});
}

void signal_on_queue(const Device& device, VkSemaphore semaphore, std::uint64_t value) {
  require_given(semaphore, "the semaphore");
  adopted(device).submit_and_signal({}, semaphore, value);
}

}  // namespace crosskern
