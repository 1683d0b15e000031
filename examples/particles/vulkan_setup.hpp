// A Vulkan program's own instance, device and swapchain. Nothing here knows of crosskern.
#pragma once

#include <vulkan/vulkan.h>

#include <atomic>
#include <functional>
#include <vector>

#include "window.hpp"

namespace particles {

void check(VkResult result);

class VulkanSetup {
 public:
  /// With `validate`, the validation layer's errors are printed and counted.
  explicit VulkanSetup(bool validate);
  VulkanSetup(const VulkanSetup&) = delete;
  VulkanSetup& operator=(const VulkanSetup&) = delete;
  ~VulkanSetup();

  /// Calls a vkCreate function. The object is destroyed with this one.
  template <class Info, class Handle>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
              const std::type_identity_t<Info>& info) {
    Handle handle{};
    check(create(device, &info, nullptr, &handle));
    at_end([=, this] { destroy(device, handle, nullptr); });
    return handle;
  }
  void at_end(std::function<void()> destroy) { destructors_.push_back(std::move(destroy)); }

  Window window;
  std::atomic<int> errors = 0;
  VkInstance instance{};
  VkPhysicalDevice physical_device{};
  VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
  VkDevice device{};
  std::uint32_t queue_family = 0;
  VkQueue queue{};
  VkSurfaceFormatKHR format{};
  VkExtent2D extent{};
  VkSwapchainKHR swapchain{};
  std::vector<VkImage> images;

 private:
  void create_instance(bool validate);
  void choose_device();
  void create_device();
  void create_swapchain();

  VkSurfaceKHR surface_{};
  VkDeviceQueueCreateInfo queue_info_{};
  VkPhysicalDeviceVulkan12Features features_{};
  std::vector<std::function<void()>> destructors_;
};

}  // namespace particles
