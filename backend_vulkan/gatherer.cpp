#include "gatherer.hpp"

#include <cstdlib>

namespace crosskern::vulkan {

using backend::Ticket;

// A loop of calls fills a group in less than that time, and so does not contend with the thread.
constexpr Ticket largest_group = 32;
constexpr std::chrono::microseconds longest_delay(200);

namespace {

std::atomic<bool> exiting = false;
std::atomic<int> threads_in_driver = 0;

// exit() tears down drivers and layers while a device may be open, so our threads must stay out of
// them. The wait is bounded, since a driver may be stuck, and a child of fork() lacks the threads.
void stop_threads() {
  exiting = true;
  for (int ms = 0; ms < 1000 && threads_in_driver > 0; ++ms)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

// Handlers run in reverse, so each device adds one after those of its own driver and layers.
Gatherer::Gatherer(const Context& vk, Send send) : vk_(vk), send_(std::move(send)) {
  std::atexit(stop_threads);
}

Gatherer::~Gatherer() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(pool_.mutex);
    stopping_ = true;
  }
  opened_.notify_one();
  thread_.join();
}

void Gatherer::add(const Batch& batch, bool barrier, Ticket ticket, Ticket ended) {
  const std::scoped_lock lock(pool_.mutex);
  if (failure_) throw Error(*failure_);
  if (first_unsent_ == none) open(ticket, ended);
  Group& group = groups_.back();
  // A full barrier takes twice as long as one between dispatches. After the first, which covers
  // earlier submissions, the short kind is enough until close() makes up for it.
  if (barrier)
    record_barrier(vk_, group.commands, {group.barriers++ == 0 ? backend::use_all : uses});
  batch.record_into(group.commands);
  group.last = ticket;
  if (ticket - first_unsent_ + 1 == largest_group) close();
}

void Gatherer::flush(Ticket ticket) {
  if (ticket < first_unsent_) return;
  const std::scoped_lock lock(pool_.mutex);
  if (ticket >= first_unsent_ && !failure_) close();
  if (failure_) throw Error(*failure_);
}

void Gatherer::open(Ticket ticket, Ticket ended) {
  if (!thread_.joinable()) thread_ = std::thread([this] { close_late_groups(); });
  std::erase_if(groups_, [&](const Group& group) {
    if (group.last <= ended) vk_.FreeCommandBuffers(vk_.device, pool_.handle, 1, &group.commands);
    return group.last <= ended;
  });
  groups_.push_back({pool_.begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT), ticket});
  first_unsent_ = ticket;
  due_ = Clock::now() + longest_delay;
  opened_.notify_one();
}

// The callers have been told that their work was submitted, so a failure loses the device.
void Gatherer::close() try {
  const Group& group = groups_.back();
  if (group.barriers > 1) record_barrier(vk_, group.commands, {});
  check(vk_.EndCommandBuffer(group.commands), "vkEndCommandBuffer");
  send_(group.commands, group.last);
  first_unsent_ = none;
} catch (const Error& error) {
  failure_.emplace(Errc::device_lost, std::string("submitted work is lost: ") + error.what());
}

void Gatherer::close_late_groups() {
  std::unique_lock lock(pool_.mutex);
  while (!stopping_ && !failure_ && !exiting) {
    if (first_unsent_ == none) {
      opened_.wait(lock);
    } else if (const Clock::time_point due = due_; Clock::now() < due) {
      lock.unlock();  // A wait on `opened_` would wake for every group.
      std::this_thread::sleep_until(due);
      lock.lock();
    } else {
      ++threads_in_driver;
      if (!exiting) close();
      --threads_in_driver;
    }
  }
}

}  // namespace crosskern::vulkan
