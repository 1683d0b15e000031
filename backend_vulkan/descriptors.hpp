#pragma once

#include "kernel.hpp"
#include "resources.hpp"

namespace crosskern::vulkan {

/// The descriptor sets of one batch.
class Descriptors {
 public:
  Descriptors(const Context& vk, Samplers& samplers) : vk_(vk), samplers_(samplers) {}
  Descriptors(const Descriptors&) = delete;
  Descriptors& operator=(const Descriptors&) = delete;
  ~Descriptors();

  /// Drops the earlier sets. Later calls must have the kernels of the first, and allocate nothing.
  void write(std::span<const backend::Command> commands);

  /// One for each dispatch. It is null where the one before serves, or there is nothing to bind.
  std::vector<VkDescriptorSet> sets;

 private:
  void create_pool(std::span<const backend::Command> commands);
  VkDescriptorSet make_set(const Kernel& kernel, std::span<const backend::Descriptor> descriptors);

  const Context& vk_;
  Samplers& samplers_;
  Owned<VkDescriptorPool> pool_;
  std::shared_ptr<SparePools> spare_;  ///< Where the pool of a single dispatch goes in the end.
  std::vector<Owned<VkBufferView>> views_;
};

}  // namespace crosskern::vulkan
