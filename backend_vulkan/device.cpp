// The contract on Vulkan.
#include <atomic>

#include "batch.hpp"
#include "kernel.hpp"
#include "spirv/tools.hpp"

namespace crosskern::vulkan {
namespace {

using backend::Ticket;
using Clock = std::chrono::steady_clock;

// Waking from a sleep takes longer than small work does.
constexpr std::chrono::microseconds spin_time(2000);

class Device : public backend::Device {
 public:
  Device(std::uint32_t index, const backend::OpenOptions& options) : vk_(index, options) {
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                     .pNext = &type};
    timeline_ = CROSSKERN_VK_CREATE(vk_, Semaphore, info);
    const backend::Command barrier = backend::Barrier{};
    full_barrier_.record({&barrier, 1}, samplers_);
  }
  ~Device() override { vk_.DeviceWaitIdle(vk_.device); }

  const backend::Traits& traits() const override { return vk_.adapter.traits; }

  std::unique_ptr<backend::Buffer> create_buffer(std::uint64_t size,
                                                 backend::Memory memory) override {
    return std::make_unique<Buffer>(vk_, allocator_, size, memory);
  }

  backend::ExportedMemory export_buffer(backend::Buffer& shareable) override {
    const auto& buffer = static_cast<Buffer&>(shareable);
    const VkMemoryGetFdInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                    buffer.piece->memory, shared_handle_type};
    backend::ExportedMemory memory{.allocation_size = buffer.piece->size,
                                   .buffer_size = buffer.size};
    check(vk_.GetMemoryFdKHR(vk_.device, &info, &memory.fd), "vkGetMemoryFdKHR");
    return memory;
  }

  std::unique_ptr<backend::Buffer> import_buffer(backend::ExportedMemory memory) override {
    return std::make_unique<Buffer>(vk_, allocator_, memory.buffer_size, backend::Memory::shareable,
                                    &memory);
  }

  std::unique_ptr<backend::Image> create_image(
      const backend::ImageDescription& description) override {
    return std::make_unique<Image>(vk_, allocator_, description);
  }

  std::unique_ptr<backend::Kernel> create_kernel(
      const backend::KernelDescription& description) override {
    return std::make_unique<Kernel>(vk_, description);
  }

  std::string translate(const backend::KernelDescription& description) override {
    return spirv::disassemble(description.spirv);
  }

  std::unique_ptr<backend::Batch> prepare(std::span<const backend::Command> commands,
                                          std::uint32_t) override {
    auto batch = std::make_unique<Batch>(vk_, pool_);
    batch->record(commands, samplers_);
    return batch;
  }

  Ticket submit(backend::Batch& batch, bool barrier) override {
    // Work that the host has seen end needs no barrier: its signal made its writes available, and
    // vkQueueSubmit makes them visible ("Availability, Visibility, and Domain Operations").
    const std::uint32_t skipped = barrier && seen_ended_ != submitted_ ? 0 : 1;
    const std::array buffers{full_barrier_.handle, static_cast<Batch&>(batch).handle};
    const Ticket ticket = submitted_ + 1;
    const VkTimelineSemaphoreSubmitInfo value{
        .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
        .signalSemaphoreValueCount = 1,
        .pSignalSemaphoreValues = &ticket};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &value,
                            .commandBufferCount = 2 - skipped,
                            .pCommandBuffers = buffers.data() + skipped,
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = timeline_.address()};
    check(vk_.QueueSubmit(vk_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
    return submitted_ = ticket;
  }

  Ticket wait(Ticket ticket, std::chrono::nanoseconds timeout) override {
    Ticket ended = poll();
    if (ended >= ticket || timeout.count() == 0) return ended;
    const Clock::time_point start = Clock::now();
    while (!traits().info.software &&
           Clock::now() - start < std::min<Clock::duration>(timeout, spin_time)) {
      if (ended = poll(); ended >= ticket) return ended;
    }
    const VkSemaphoreWaitInfo info{
        VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, timeline_.address(), &ticket};
    const auto left = std::max<Clock::duration>(timeout - (Clock::now() - start), {});
    check(vk_.WaitSemaphores(vk_.device, &info, static_cast<std::uint64_t>(left.count())),
          "waiting for work");
    return poll();
  }

  void read_timestamps(backend::Batch& batch, std::span<double> seconds) override {
    static_cast<Batch&>(batch).read_timestamps(seconds);
  }

  std::vector<std::string> take_messages() override { return vk_.instance->take_messages(); }

 private:
  Ticket poll() {
    Ticket ended = 0;
    check(vk_.GetSemaphoreCounterValue(vk_.device, timeline_, &ended), "waiting for work");
    // Some drivers raise every timeline to the maximum when the device is lost.
    if (ended == ~Ticket{0}) check(VK_ERROR_DEVICE_LOST, "waiting for work");
    seen_ended_ = ended;
    return ended;
  }

  Context vk_;
  Allocator allocator_{vk_};
  Samplers samplers_{vk_};
  CommandPool pool_{vk_};
  Batch full_barrier_{vk_, pool_};
  Owned<VkSemaphore> timeline_;
  Ticket submitted_ = 0;
  std::atomic<Ticket> seen_ended_ = 0;
};

}  // namespace

backend::Driver driver() {
  return {[] {
            std::vector<backend::Traits> all;
            for (const Adapter& adapter : Adapter::list(*Instance::get(false), true))
              all.push_back(adapter.traits);
            return all;
          },
          [](std::uint32_t index,
             const backend::OpenOptions& options) -> std::unique_ptr<backend::Device> {
            return std::make_unique<Device>(index, options);
          }};
}

}  // namespace crosskern::vulkan
