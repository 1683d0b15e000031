// The contract on Vulkan.
#pragma once

#include <atomic>

#include "gatherer.hpp"

namespace crosskern::vulkan {

class Device : public backend::Device {
 public:
  Device(std::uint32_t index, const backend::OpenOptions& options);
  Device(const VulkanHost& host, const backend::OpenOptions& options);
  ~Device() override;

  const backend::Traits& traits() const override { return vk_.adapter.traits; }
  std::unique_ptr<backend::Buffer> create_buffer(std::uint64_t size,
                                                 backend::Memory memory) override;
  backend::ExportedMemory export_buffer(backend::Buffer& shareable) override;
  std::unique_ptr<backend::Buffer> import_buffer(backend::ExportedMemory memory) override;
  std::unique_ptr<backend::Image> create_image(const backend::ImageShape& shape) override;
  std::unique_ptr<backend::Kernel> create_kernel(
      const backend::KernelDescription& description) override;
  std::string translate(const backend::KernelDescription& description) override;
  std::unique_ptr<backend::Batch> prepare(std::span<const backend::Command> commands,
                                          std::uint32_t uses) override;
  void prepare_again(backend::Batch& batch) override;
  backend::Ticket submit(backend::Batch& batch, bool barrier) override;
  backend::Ticket wait(backend::Ticket ticket, std::chrono::nanoseconds timeout) override;
  void read_timestamps(backend::Batch& batch, std::span<double> seconds) override;
  std::vector<std::string> take_messages() override { return vk_.instance->take_messages(); }

  const Context& context() const { return vk_; }
  /// Any thread may call this.
  void submit_to_queue(const VkSubmitInfo& info);
  /// Likewise. The timeline semaphore gets the value once the buffers and all earlier work have
  /// ended.
  void submit_and_signal(std::span<const VkCommandBuffer> buffers, VkSemaphore semaphore,
                         std::uint64_t reached);

 private:
  void start();
  int export_semaphore();
  backend::Ticket poll();

  Context vk_;
  std::mutex own_mutex_;
  std::mutex& queue_mutex_ = own_mutex_;
  Allocator allocator_{vk_};
  Samplers samplers_{vk_};
  CommandPool pool_{vk_};
  const backend::Command barrier_ = backend::Barrier{};
  Batch full_barrier_{vk_, pool_, samplers_, {&barrier_, 1}};
  Owned<VkSemaphore> timeline_;
  backend::Ticket submitted_ = 0;
  std::atomic<backend::Ticket> seen_ended_ = 0;
  Gatherer gatherer_{vk_, [this](VkCommandBuffer commands, backend::Ticket last) {
                       submit_and_signal({&commands, 1}, timeline_, last);
                     }};
};

}  // namespace crosskern::vulkan
