// Runs crosskern on a Vulkan device that the program already has. See docs/engines.md.
//
// The host keeps owning every handle that it passes. On its queue, crosskern's work and the host's
// behave as if they ran in the order of submission.
#pragma once

#include <vulkan/vulkan_core.h>

#include <crosskern/device.hpp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace crosskern {

struct VulkanHost {
  VkInstance instance = VK_NULL_HANDLE;
  std::uint32_t api_version = 0;  ///< As in the instance's VkApplicationInfo. At least 1.1.
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// What `device` was made with. Only its features and extensions are used, and
  /// `timelineSemaphore` must be one. It need not outlive adopt_device().
  const VkDeviceCreateInfo* create_info = nullptr;
  VkQueue queue = VK_NULL_HANDLE;
  std::uint32_t queue_family = 0;
  /// Held while crosskern uses the queue, for a host that uses it on other threads.
  std::mutex* queue_mutex = nullptr;
  /// By default that of libvulkan.so.1.
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
};

/// The host's device must outlive the result and all that is made from it. It decides on
/// robustness and validation, so the options must not choose a backend, a device or `validate`.
Device adopt_device(const VulkanHost& host, const DeviceOptions& options = {});

struct VulkanBuffer {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  VkDeviceSize size = 0;
  VkBufferUsageFlags usage = 0;  ///< As it was made. Work that needs another usage is refused.
};

struct VulkanImage {
  VkImage image = VK_NULL_HANDLE;  ///< Of optimal tiling and one sample.
  VkFormat format = VK_FORMAT_UNDEFINED;
  Extent extent{1};
  VkImageUsageFlags usage = 0;
  /// The layout that it has before crosskern's work, and again after it.
  VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
  std::uint32_t levels = 1;  ///< This and the next two are as in ImageOptions.
  std::uint32_t layers = 0;
  bool cube = false;
};

/// The host's memory, without a copy. It must outlive the work that uses it.
AnyBuffer wrap_buffer(const Device& device, const VulkanBuffer& buffer,
                      const std::string& label = "host_buffer");
Image wrap_image(const Device& device, const VulkanImage& image,
                 const std::string& label = "host_image");

/// An adopted device's memory, for the host to use while a handle to it lives. A buffer also serves
/// for vertices and indices. A view of an image gives the whole image.
VulkanBuffer vulkan_buffer(const AnyBuffer& buffer);
VulkanImage vulkan_image(const Image& image);

/// Keeps alive what a host's command buffer refers to.
class VulkanRecording {
 public:
  VulkanRecording() = default;

 private:
  friend struct detail::Handles;
  explicit VulkanRecording(std::shared_ptr<const void> state) : state_(std::move(state)) {}
  std::shared_ptr<const void> state_;
};

/// Adds the list's work to a command buffer that has begun, outside a render pass. That changes its
/// compute pipeline, descriptor sets and push constants. Keep the result until the command buffer
/// has run for the last time.
[[nodiscard]] VulkanRecording record_into(VkCommandBuffer target, const Commands& commands);

/// For a host that works on other queues. Later work waits for the semaphore, or it is signalled
/// when earlier work has ended. `value` is for a timeline semaphore. Both return at once.
void wait_on_queue(const Device& device, VkSemaphore semaphore, std::uint64_t value = 0);
void signal_on_queue(const Device& device, VkSemaphore semaphore, std::uint64_t value = 0);

}  // namespace crosskern
