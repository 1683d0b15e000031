#include <fmt/format.h>
#include <vulkan/vulkan.h>

#include <crosskern/shader.hpp>
#include <memory>
#include <stdexcept>
#include <vector>

#include "raw.hpp"

namespace crosskern::bench {
namespace {

void must(VkResult result) {
  if (result != VK_SUCCESS)
    throw std::runtime_error(fmt::format("raw Vulkan: error {}", int{result}));
}

class VulkanChain {
 public:
  VulkanChain() = default;
  VulkanChain(const VulkanChain&) = delete;
  VulkanChain& operator=(const VulkanChain&) = delete;
  ~VulkanChain() {
    for (; !cleanup_.empty(); cleanup_.pop_back()) cleanup_.back()();
  }

  void build(const std::string& name, std::uint32_t dispatches) {
    open(name);
    VkBuffer counter = make_buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, nullptr);
    VkBuffer copy = make_buffer(
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT, &mapped_);
    fence_ = make(vkCreateFence, vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO});
    submit_and_wait(record([&](VkCommandBuffer commands) {
      vkCmdFillBuffer(commands, counter, 0, VK_WHOLE_SIZE, 0);
      full_barrier(commands);
    }));
    chain_ = record([&](VkCommandBuffer commands) {
      bind_kernel(commands, counter);
      for (std::uint32_t i = 0; i < dispatches; ++i) {
        barrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
        vkCmdDispatch(commands, 1, 1, 1);
      }
    });
    read_ = record([&](VkCommandBuffer commands) {
      const VkBufferCopy region{.size = sizeof(std::uint32_t)};
      full_barrier(commands);
      vkCmdCopyBuffer(commands, counter, copy, 1, &region);
      full_barrier(commands);
    });
  }

  void run() { submit_and_wait(chain_); }
  std::uint32_t read() {
    submit_and_wait(read_);
    return *static_cast<const std::uint32_t*>(mapped_);
  }

 private:
  template <class Info, class Handle, class Destroy>
  Handle make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
              Destroy destroy, const std::type_identity_t<Info>& info) {
    Handle handle{};
    must(create(device_, &info, nullptr, &handle));
    cleanup_.emplace_back([=, this] { destroy(device_, handle, nullptr); });
    return handle;
  }

  void open(const std::string& name) {
    const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                        .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance_info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                             .pApplicationInfo = &application};
    VkInstance instance{};
    must(vkCreateInstance(&instance_info, nullptr, &instance));
    cleanup_.emplace_back([instance] { vkDestroyInstance(instance, nullptr); });

    std::uint32_t count = 0;
    must(vkEnumeratePhysicalDevices(instance, &count, nullptr));
    std::vector<VkPhysicalDevice> gpus(count);
    must(vkEnumeratePhysicalDevices(instance, &count, gpus.data()));
    for (VkPhysicalDevice gpu : gpus) {
      VkPhysicalDeviceProperties properties{};
      vkGetPhysicalDeviceProperties(gpu, &properties);
      if (gpu_ == nullptr && name == properties.deviceName) gpu_ = gpu;
    }
    if (gpu_ == nullptr) throw std::runtime_error("raw Vulkan: no device is " + name);

    vkGetPhysicalDeviceQueueFamilyProperties(gpu_, &count, nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vkGetPhysicalDeviceQueueFamilyProperties(gpu_, &count, families.data());
    std::uint32_t family = 0;
    while ((families.at(family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++family;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
    const VkDeviceCreateInfo device_info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1,
                                         &queue};
    must(vkCreateDevice(gpu_, &device_info, nullptr, &device_));
    cleanup_.emplace_back([this] { vkDestroyDevice(device_, nullptr); });
    vkGetDeviceQueue(device_, family, 0, &queue_);
    pool_ = make(vkCreateCommandPool, vkDestroyCommandPool,
                 {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family});
  }

  VkBuffer make_buffer(VkMemoryPropertyFlags wanted, void** mapped) {
    VkBuffer buffer = make(vkCreateBuffer, vkDestroyBuffer,
                           {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, sizeof(std::uint32_t),
                            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                VK_BUFFER_USAGE_TRANSFER_DST_BIT});
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_, buffer, &needs);
    VkPhysicalDeviceMemoryProperties offered{};
    vkGetPhysicalDeviceMemoryProperties(gpu_, &offered);
    std::uint32_t type = 0;  // Vulkan promises one for both kinds that are asked for here.
    while ((needs.memoryTypeBits >> type & 1U) == 0 ||
           (offered.memoryTypes[type].propertyFlags & wanted) != wanted) {
      ++type;
    }
    VkDeviceMemory memory =
        make(vkAllocateMemory, vkFreeMemory,
             {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type});
    must(vkBindBufferMemory(device_, buffer, memory, 0));
    if (mapped != nullptr) must(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, mapped));
    return buffer;
  }

  void bind_kernel(VkCommandBuffer commands, VkBuffer counter) {
    constexpr VkDescriptorType storage = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    const Shader shader = Shader::from_source(increment_source);
    VkShaderModule module = make(vkCreateShaderModule, vkDestroyShaderModule,
                                 {VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                  shader.spirv().size_bytes(), shader.spirv().data()});
    const VkDescriptorSetLayoutBinding binding{0, storage, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayout set_layout =
        make(vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
             {VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1, &binding});
    VkPipelineLayout layout =
        make(vkCreatePipelineLayout, vkDestroyPipelineLayout,
             {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout});
    const VkComputePipelineCreateInfo pipeline_info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                  VK_SHADER_STAGE_COMPUTE_BIT, module, "main"},
        .layout = layout};
    VkPipeline pipeline{};
    must(vkCreateComputePipelines(device_, nullptr, 1, &pipeline_info, nullptr, &pipeline));
    cleanup_.emplace_back([=, this] { vkDestroyPipeline(device_, pipeline, nullptr); });

    const VkDescriptorPoolSize size{storage, 1};
    VkDescriptorPool pool =
        make(vkCreateDescriptorPool, vkDestroyDescriptorPool,
             {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size});
    const VkDescriptorSetAllocateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               nullptr, pool, 1, &set_layout};
    VkDescriptorSet set{};
    must(vkAllocateDescriptorSets(device_, &set_info, &set));
    const VkDescriptorBufferInfo range{counter, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, 0, 0, 1, storage, nullptr, &range};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0,
                            nullptr);
  }

  static void barrier(VkCommandBuffer commands, VkPipelineStageFlags stages, VkAccessFlags before,
                      VkAccessFlags after) {
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, before, after};
    vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
  }
  static void full_barrier(VkCommandBuffer commands) {
    barrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_MEMORY_WRITE_BIT, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
  }

  VkCommandBuffer record(const std::function<void(VkCommandBuffer)>& body) {
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr,
                                           pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands{};
    must(vkAllocateCommandBuffers(device_, &info, &commands));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    must(vkBeginCommandBuffer(commands, &begin));
    body(commands);
    must(vkEndCommandBuffer(commands));
    return commands;
  }

  void submit_and_wait(VkCommandBuffer commands) {
    const VkSubmitInfo submit{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                              .commandBufferCount = 1,
                              .pCommandBuffers = &commands};
    must(vkQueueSubmit(queue_, 1, &submit, fence_));
    must(vkWaitForFences(device_, 1, &fence_, VK_TRUE, UINT64_MAX));
    must(vkResetFences(device_, 1, &fence_));
  }

  std::vector<std::function<void()>> cleanup_;
  VkPhysicalDevice gpu_{};
  VkDevice device_{};
  VkQueue queue_{};
  VkCommandPool pool_{};
  VkFence fence_{};
  VkCommandBuffer chain_{};
  VkCommandBuffer read_{};
  void* mapped_ = nullptr;
};

}  // namespace

Chain raw_vulkan_chain(const DeviceInfo& device, std::uint32_t dispatches) {
  const auto chain = std::make_shared<VulkanChain>();
  chain->build(device.name, dispatches);
  return {[chain] { chain->run(); }, [chain] { return chain->read(); }};
}

}  // namespace crosskern::bench
