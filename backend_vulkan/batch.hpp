// Commands recorded into a command buffer, with the descriptors that they use.
#pragma once

#include "descriptors.hpp"
#include "uses.hpp"

namespace crosskern::vulkan {

/// Vulkan asks for a lock around everything that touches a pool's command buffers.
struct CommandPool {
  explicit CommandPool(const Context& context);
  /// A new command buffer, ready for recording. The caller holds the lock.
  VkCommandBuffer begin(VkCommandBufferUsageFlags usage);

  const Context& vk;
  Owned<VkCommandPool> handle;
  std::mutex mutex;
};

void record_barrier(const Context& vk, VkCommandBuffer target, backend::Barrier barrier);

class Batch : public backend::Batch {
 public:
  Batch(const Context& vk, CommandPool& pool, Samplers& samplers,
        std::span<const backend::Command> commands);
  ~Batch() override;

  /// Checks the commands as they are now, and writes their descriptors. It comes before the next
  /// two.
  void bind();
  /// Makes `handle` anew.
  void record();
  /// Adds the work to another command buffer.
  void record_into(VkCommandBuffer target) const;
  void read_timestamps(std::span<double> seconds);

  VkCommandBuffer handle = VK_NULL_HANDLE;
  bool was_submitted = false;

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
