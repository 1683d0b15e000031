#pragma once

#include "context.hpp"

namespace crosskern::vulkan {

struct Kernel : backend::Kernel {
  Kernel(const Context& vk, const backend::KernelDescription& description);

  std::vector<VkDescriptorSetLayoutBinding> bindings;
  Owned<VkDescriptorSetLayout> set_layout;
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
};

}  // namespace crosskern::vulkan
