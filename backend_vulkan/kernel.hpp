#pragma once

#include "context.hpp"

namespace crosskern::vulkan {

/// Empty pools with room for one set of a kernel's. Making one costs more than a dispatch does.
struct SparePools {
  std::mutex mutex;
  std::vector<Owned<VkDescriptorPool>> pools;
};

struct Kernel : backend::Kernel {
  Kernel(const Context& vk, const backend::KernelDescription& description);

  std::vector<VkDescriptorSetLayoutBinding> bindings;
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
  std::shared_ptr<SparePools> spare = std::make_shared<SparePools>();
};

}  // namespace crosskern::vulkan
