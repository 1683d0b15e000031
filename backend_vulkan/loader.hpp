// The Vulkan loader, opened at run time, and an instance of it.
#pragma once

#include <vulkan/vulkan_core.h>

#include <crosskern/vulkan.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::vulkan {

// clang-format off
#define CROSSKERN_VK_INSTANCE_FUNCTIONS(X)                                                         \
  X(DestroyInstance) X(EnumeratePhysicalDevices) X(EnumerateDeviceExtensionProperties)             \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) X(GetPhysicalDeviceFeatures2)     \
  X(GetPhysicalDeviceMemoryProperties) X(GetPhysicalDeviceQueueFamilyProperties)                   \
  X(GetPhysicalDeviceFormatProperties) X(GetPhysicalDeviceImageFormatProperties)                   \
  X(GetPhysicalDeviceExternalBufferProperties) X(GetPhysicalDeviceExternalSemaphoreProperties)     \
  X(CreateDevice) X(GetDeviceProcAddr)                                                             \
  X(CreateDebugUtilsMessengerEXT) X(DestroyDebugUtilsMessengerEXT)

#define CROSSKERN_VK_DEVICE_FUNCTIONS(X)                                                           \
  X(DestroyDevice) X(GetDeviceQueue) X(QueueSubmit) X(DeviceWaitIdle)                              \
  X(AllocateMemory) X(FreeMemory) X(MapMemory) X(GetMemoryFdKHR) X(GetSemaphoreFdKHR)              \
  X(CreateBuffer) X(DestroyBuffer) X(GetBufferMemoryRequirements) X(BindBufferMemory)              \
  X(CreateImage) X(DestroyImage) X(GetImageMemoryRequirements) X(BindImageMemory)                  \
  X(CreateImageView) X(DestroyImageView) X(CreateBufferView) X(DestroyBufferView)                  \
  X(CreateSampler) X(DestroySampler) X(CreateShaderModule) X(DestroyShaderModule)                  \
  X(CreateDescriptorSetLayout) X(DestroyDescriptorSetLayout)                                       \
  X(CreatePipelineLayout) X(DestroyPipelineLayout) X(CreateComputePipelines) X(DestroyPipeline)    \
  X(CreatePipelineCache) X(DestroyPipelineCache) X(GetPipelineCacheData)                           \
  X(CreateDescriptorPool) X(DestroyDescriptorPool) X(AllocateDescriptorSets)                       \
  X(ResetDescriptorPool) X(CmdClearDepthStencilImage)                                              \
  X(UpdateDescriptorSets) X(CreateQueryPool) X(DestroyQueryPool) X(GetQueryPoolResults)            \
  X(CreateSemaphore) X(DestroySemaphore) X(WaitSemaphores) X(GetSemaphoreCounterValue)             \
  X(CreateCommandPool) X(DestroyCommandPool) X(AllocateCommandBuffers) X(FreeCommandBuffers)       \
  X(BeginCommandBuffer) X(EndCommandBuffer) X(CmdPipelineBarrier) X(CmdBindPipeline)               \
  X(CmdBindDescriptorSets) X(CmdPushConstants) X(CmdDispatch) X(CmdDispatchIndirect)               \
  X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImageToBuffer) X(CmdCopyImage)                 \
  X(CmdFillBuffer) X(CmdClearColorImage) X(CmdResetQueryPool) X(CmdWriteTimestamp)
// clang-format on

#define CROSSKERN_VK_DECLARE(name) PFN_vk##name name = nullptr;

/// Throws for a failure, with the Errc that fits it.
void check(VkResult result, std::string_view what);

/// Vulkan's two-call way to fill a list.
template <class T, class Call>
std::vector<T> enumerate(const Call& call, const T& blank = {}) {
  std::uint32_t count = 0;
  call(&count, nullptr);
  std::vector<T> items(count, blank);
  call(&count, items.data());
  items.resize(count);
  return items;
}

class Instance {
 public:
  /// One instance serves all devices without validation. Each validated device has its own.
  static std::shared_ptr<Instance> get(bool validate);
  explicit Instance(bool validate);
  /// The host keeps it.
  explicit Instance(const VulkanHost& host);
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;
  ~Instance();

  [[nodiscard]] PFN_vkVoidFunction function(const char* name) const;
  std::vector<std::string> take_messages();

  CROSSKERN_VK_INSTANCE_FUNCTIONS(CROSSKERN_VK_DECLARE)
  VkInstance handle = VK_NULL_HANDLE;
  std::uint32_t api_version = VK_API_VERSION_1_1;
  /// The header revision that the validation layer knows. It rejects newer structures.
  std::uint32_t known_revision = ~0U;

 private:
  static VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                             VkDebugUtilsMessageTypeFlagsEXT,
                             const VkDebugUtilsMessengerCallbackDataEXT* data, void* self);

  void load_functions();

  PFN_vkGetInstanceProcAddr entry_point_;
  bool is_ours_ = true;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace crosskern::vulkan
