#include "context.hpp"

#include "support/fail.hpp"

namespace crosskern::vulkan {
namespace {

Adapter find_adapter(const Instance& instance, std::uint32_t index, bool robust) {
  for (Adapter& adapter : Adapter::list(instance, robust)) {
    if (adapter.traits.info.index == index) return std::move(adapter);
  }
  support::fail(Errc::no_device, "Vulkan device {} is gone", index);
}

}  // namespace

Context::Context(std::uint32_t index, const backend::OpenOptions& options)
    : instance(Instance::get(options.validate)),
      adapter(find_adapter(*instance, index, options.robust)),
      cache(options.cache) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = adapter.queue_family,
                                       .queueCount = 1,
                                       .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = adapter.extensions.chain,
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queues,
      .enabledExtensionCount = static_cast<std::uint32_t>(adapter.extensions.enabled.size()),
      .ppEnabledExtensionNames = adapter.extensions.enabled.data()};
  check(instance->CreateDevice(adapter.handle, &info, nullptr, &device), "vkCreateDevice");
  load_functions();
  GetDeviceQueue(device, adapter.queue_family, 0, &queue);
}

Context::Context(const VulkanHost& host, const backend::OpenOptions& options)
    : instance(std::make_shared<Instance>(host)),
      adapter(*instance, host.physical_device, true, &host),
      cache(options.cache),
      is_hosts(true),
      device(host.device),
      queue(host.queue) {
  load_functions();
}

void Context::load_functions() {
#define CROSSKERN_VK_LOAD(name) \
  name = reinterpret_cast<PFN_vk##name>(instance->GetDeviceProcAddr(device, "vk" #name));
  CROSSKERN_VK_DEVICE_FUNCTIONS(CROSSKERN_VK_LOAD)
#undef CROSSKERN_VK_LOAD
  // Before Vulkan 1.2 these two come from their extension.
#define CROSSKERN_VK_LOAD(name) \
  name = reinterpret_cast<PFN_vk##name>(instance->GetDeviceProcAddr(device, "vk" #name "KHR"));
  if (adapter.extensions.version < VK_API_VERSION_1_2) {
    CROSSKERN_VK_LOAD(WaitSemaphores)
    CROSSKERN_VK_LOAD(GetSemaphoreCounterValue)
  }
#undef CROSSKERN_VK_LOAD
}

}  // namespace crosskern::vulkan
