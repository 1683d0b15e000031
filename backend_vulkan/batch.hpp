// Commands recorded into a command buffer, with the descriptors that they use.
#pragma once

#include "descriptors.hpp"
#include "uses.hpp"

namespace crosskern::vulkan {

/// Vulkan asks for a lock around everything that touches a pool's command buffers.
struct CommandPool {
  explicit CommandPool(const Context& vk);
  Owned<VkCommandPool> handle;
  std::mutex mutex;
};

class Batch : public backend::Batch {
 public:
  Batch(const Context& vk, CommandPool& pool, Samplers& samplers,
        std::span<const backend::Command> commands);
  ~Batch() override;

  /// Makes `handle` from the commands as they are now.
  void record();
  /// Adds the same work to another command buffer.
  void record_into(VkCommandBuffer target) const;
  void read_timestamps(std::span<double> seconds);

  VkCommandBuffer handle = VK_NULL_HANDLE;

 private:
  const Context& vk_;
  CommandPool& pool_;
  std::span<const backend::Command> commands_;
  Descriptors descriptors_;
  Uses uses_;
  Owned<VkQueryPool> queries_;
  std::vector<std::uint64_t> ticks_;
};

}  // namespace crosskern::vulkan
