#include "device.hpp"

#include "spirv/tools.hpp"
#include "support/descriptor.hpp"

namespace crosskern::vulkan {

using backend::Ticket;
using Clock = std::chrono::steady_clock;

// Waking from a sleep takes longer than small work does.
constexpr std::chrono::microseconds spin_time(2000);

Device::Device(std::uint32_t index, const backend::OpenOptions& options) : vk_(index, options) {
  start();
}

Device::Device(const VulkanHost& host, const backend::OpenOptions& options)
    : vk_(host, options),
      queue_mutex_(host.queue_mutex != nullptr ? *host.queue_mutex : own_mutex_) {
  start();
}

void Device::start() {
  const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                       .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                   .pNext = &type};
  timeline_ = CROSSKERN_VK_CREATE(vk_, Semaphore, info);
  full_barrier_.record();
}

// The core has waited for our own work. Waiting for a host's would need all of its queues.
Device::~Device() {
  if (!vk_.is_hosts) vk_.DeviceWaitIdle(vk_.device);
}

int Device::export_semaphore() {
  const VkExportSemaphoreCreateInfo exported{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
                                             nullptr, shared_semaphore_type};
  const VkSemaphoreCreateInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exported};
  const auto semaphore =
      CROSSKERN_VK_CREATE(vk_, Semaphore, info);  // The descriptor keeps its payload.
  const VkSemaphoreGetFdInfoKHR get{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr, semaphore,
                                    shared_semaphore_type};
  int fd = -1;
  check(vk_.GetSemaphoreFdKHR(vk_.device, &get, &fd), "vkGetSemaphoreFdKHR");
  return fd;
}

void Device::submit_to_queue(const VkSubmitInfo& info) {
  const std::scoped_lock lock(queue_mutex_);
  check(vk_.QueueSubmit(vk_.queue, 1, &info, VK_NULL_HANDLE), "vkQueueSubmit");
}

std::unique_ptr<backend::Buffer> Device::create_buffer(std::uint64_t size, backend::Memory memory) {
  return std::make_unique<Buffer>(vk_, allocator_, size, memory);
}

backend::ExportedMemory Device::export_buffer(backend::Buffer& shareable) {
  const auto& buffer = static_cast<Buffer&>(shareable);
  const VkMemoryGetFdInfoKHR info{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr,
                                  buffer.piece->memory, shared_handle_type};
  backend::ExportedMemory memory{.allocation_size = buffer.piece->size, .buffer_size = buffer.size};
  check(vk_.GetMemoryFdKHR(vk_.device, &info, &memory.fd), "vkGetMemoryFdKHR");
  support::Descriptor unless_failed(memory.fd);
  if (vk_.adapter.exports_semaphores) memory.semaphore_fd = export_semaphore();
  unless_failed.fd = -1;
  return memory;
}

std::unique_ptr<backend::Buffer> Device::import_buffer(backend::ExportedMemory memory) {
  return std::make_unique<Buffer>(vk_, allocator_, memory.buffer_size, backend::Memory::shareable,
                                  &memory);
}

std::unique_ptr<backend::Image> Device::create_image(const backend::ImageShape& shape) {
  return std::make_unique<Image>(vk_, allocator_, shape);
}

std::unique_ptr<backend::Kernel> Device::create_kernel(
    const backend::KernelDescription& description) {
  return std::make_unique<Kernel>(vk_, description);
}

std::string Device::translate(const backend::KernelDescription& description) {
  return spirv::disassemble(description.spirv);
}

std::unique_ptr<backend::Batch> Device::prepare(std::span<const backend::Command> commands,
                                                std::uint32_t uses) {
  auto batch = std::make_unique<Batch>(vk_, pool_, samplers_, commands);
  batch->bind();
  // A host's work must find ours in its queue, so there nothing is held back.
  const bool may_be_gathered = !vk_.is_hosts && commands.size() == 1 &&
                               std::holds_alternative<backend::Dispatch>(commands[0]) &&
                               (uses & ~Gatherer::uses) == 0;
  if (!may_be_gathered) batch->record();
  return batch;
}

void Device::prepare_again(backend::Batch& batch) {
  static_cast<Batch&>(batch).bind();
  static_cast<Batch&>(batch).record();
}

Ticket Device::submit(backend::Batch& batch, bool barrier) {
  auto& work = static_cast<Batch&>(batch);
  const Ticket ticket = submitted_ + 1;
  const Ticket ended = seen_ended_;
  // Work that the host has seen end needs no barrier: its signal made its writes available, and
  // vkQueueSubmit makes them visible ("Availability, Visibility, and Domain Operations").
  // On a host's device each batch has its own.
  const bool is_busy = ended != submitted_;
  const bool needs_barrier = barrier && is_busy && !vk_.is_hosts;
  // An idle device starts at once, and a batch that is replayed repays a command buffer of its own.
  if (!std::exchange(work.was_submitted, true) && work.handle == VK_NULL_HANDLE && is_busy) {
    gatherer_.add(work, needs_barrier, ticket, ended);
  } else {
    gatherer_.flush(submitted_);
    if (work.handle == VK_NULL_HANDLE) work.record();
    const std::array buffers{full_barrier_.handle, work.handle};
    submit_and_signal(std::span(buffers).last(needs_barrier ? 2 : 1), timeline_, ticket);
  }
  return submitted_ = ticket;
}

void Device::submit_and_signal(std::span<const VkCommandBuffer> buffers, VkSemaphore semaphore,
                               std::uint64_t reached) {
  const VkTimelineSemaphoreSubmitInfo value{
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &reached};
  submit_to_queue({.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                   .pNext = &value,
                   .commandBufferCount = static_cast<std::uint32_t>(buffers.size()),
                   .pCommandBuffers = buffers.data(),
                   .signalSemaphoreCount = 1,
                   .pSignalSemaphores = &semaphore});
}

Ticket Device::wait(Ticket ticket, std::chrono::nanoseconds timeout) {
  gatherer_.flush(ticket);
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

void Device::read_timestamps(backend::Batch& batch, std::span<double> seconds) {
  static_cast<Batch&>(batch).read_timestamps(seconds);
}

Ticket Device::poll() {
  Ticket ended = 0;
  check(vk_.GetSemaphoreCounterValue(vk_.device, timeline_, &ended), "waiting for work");
  // Some drivers raise every timeline to the maximum when the device is lost.
  if (ended == ~Ticket{0}) check(VK_ERROR_DEVICE_LOST, "waiting for work");
  seen_ended_ = ended;
  return ended;
}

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
