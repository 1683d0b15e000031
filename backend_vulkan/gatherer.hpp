// Gathers single dispatches into one command buffer, since submitting each costs the driver several
// times what recording it does. They are sent when there are enough, when anybody waits for one of
// them, or by a thread of ours after a moment, so no later call is needed to start them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <thread>

#include "batch.hpp"

namespace crosskern::vulkan {

class Gatherer {
 public:
  /// Submits the commands, which end every ticket up to the one given.
  using Send = std::function<void(VkCommandBuffer, backend::Ticket)>;

  /// The ways in which a gathered dispatch may use memory.
  static constexpr std::uint32_t uses =
      backend::use_all & ~(backend::use_indirect | backend::use_transfer);

  Gatherer(const Context& vk, Send send);
  Gatherer(const Gatherer&) = delete;
  Gatherer& operator=(const Gatherer&) = delete;
  ~Gatherer();

  /// As backend::Device::submit. The command buffers up to `ended` are freed.
  void add(const Batch& batch, bool barrier, backend::Ticket ticket, backend::Ticket ended);
  /// Sends what has been gathered, if `ticket` is among it. Any thread may call this.
  void flush(backend::Ticket ticket);

 private:
  using Clock = std::chrono::steady_clock;
  struct Group {
    VkCommandBuffer commands = VK_NULL_HANDLE;
    backend::Ticket last = 0;
    std::uint32_t barriers = 0;
  };
  static constexpr backend::Ticket none = ~backend::Ticket{0};

  void open(backend::Ticket ticket, backend::Ticket ended);
  void close();
  void close_late_groups();

  const Context& vk_;
  Send send_;
  CommandPool pool_{vk_};  // Its mutex guards all that follows.
  std::vector<Group> groups_;
  std::atomic<backend::Ticket> first_unsent_ = none;  ///< Otherwise the last group is open.
  Clock::time_point due_;
  std::optional<Error> failure_;
  bool stopping_ = false;
  std::condition_variable opened_;
  std::thread thread_;
};

}  // namespace crosskern::vulkan
