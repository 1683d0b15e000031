// Commands recorded once into a command buffer, with the descriptors that they use.
#pragma once

#include "resources.hpp"

namespace crosskern::vulkan {

/// Vulkan asks for a lock around everything that touches a pool's command buffers.
struct CommandPool {
  explicit CommandPool(const Context& vk);
  Owned<VkCommandPool> handle;
  std::mutex mutex;
};

class Batch : public backend::Batch {
 public:
  Batch(const Context& vk, CommandPool& pool) : vk_(vk), pool_(pool) {}
  ~Batch() override;

  void record(std::span<const backend::Command> commands, Samplers& samplers);
  void read_timestamps(std::span<double> seconds);

  VkCommandBuffer handle = VK_NULL_HANDLE;

 private:
  friend class Recorder;
  void create_pools(std::span<const backend::Command> commands);

  const Context& vk_;
  CommandPool& pool_;
  Owned<VkDescriptorPool> descriptors_;
  Owned<VkQueryPool> queries_;
  std::vector<Owned<VkBufferView>> views_;
  std::vector<std::uint64_t> ticks_;
};

}  // namespace crosskern::vulkan
