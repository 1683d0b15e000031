// One backend's device as the rest of the core uses it: memory, submission, waiting and transfers.
// Any thread may call it. No lock is held while it waits for the GPU.
#pragma once

#include <crosskern/commands.hpp>
#include <functional>
#include <mutex>

#include "execute/lower.hpp"
#include "execute/origin.hpp"
#include "support/interrupt.hpp"

namespace crosskern::detail {

/// What a submission gave, once it has ended.
struct Outcome {
  backend::Ticket ticket = 0;
  std::vector<double> seconds;  ///< Of its timestamps.
};

/// Bytes on their way to the host.
struct Download {
  Region staged;
  backend::Ticket ticket = 0;
};

class Queue {
 public:
  Queue(std::unique_ptr<backend::Device> device, std::optional<Seconds> timeout);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  [[nodiscard]] const backend::Traits& traits() const { return driver_->device->traits(); }
  [[nodiscard]] const std::shared_ptr<Driver>& driver() const { return driver_; }

  /// These hold zeros.
  std::shared_ptr<Storage> create_buffer(std::uint64_t size, backend::Memory memory);
  std::shared_ptr<Storage> create_image(const support::ImageShape& shape);
  std::shared_ptr<Storage> import(Queue& owner, const Storage& shareable);
  /// A new file descriptor for the memory, which the caller must close.
  backend::ExportedMemory export_memory(const Storage& shareable);
  /// For a host's memory: the caller gives it its buffer or image.
  std::shared_ptr<Storage> empty_storage(std::uint64_t size);
  /// These hold anything. Staging memory is reused once nothing else refers to it.
  Region scratch(std::uint64_t size);
  Region staging(std::uint64_t size, backend::Memory memory, bool may_wait = true);

  std::shared_ptr<Batch> prepare(std::span<const Step> steps);
  /// For a batch that nothing else refers to. The first lets go of what its changeable dispatches
  /// are bound to, and the second binds them anew. See revise() in lower.hpp.
  void unbind(Batch& batch);
  bool revise(Batch& batch, std::span<const Step> steps);
  /// For work that a host submits.
  void lend(const std::shared_ptr<Batch>& batch, const std::function<void(backend::Batch&)>& use);
  /// Allocates nothing once warm. `outcome`, if it still lives, is filled when the work has ended.
  backend::Ticket submit(const std::shared_ptr<Batch>& batch,
                         const std::weak_ptr<Outcome>& outcome = {});
  backend::Ticket run(const Step& step) { return submit(prepare({&step, 1})); }

  [[nodiscard]] backend::Ticket last_submitted() const { return submitted_; }
  bool wait_for(backend::Ticket ticket, Seconds timeout);
  /// Throws Errc::timeout after the device's own time-out.
  void wait(backend::Ticket ticket);

  void write(const Region& target, std::span<const std::byte> data);
  void read(const Region& source, std::span<std::byte> out);
  Download start_read(std::span<const Region> parts, bool may_wait = true);
  void finish_read(const Download& download, std::byte* out);

  std::vector<std::string> take_messages();
  /// Those of the work that has been seen to end.
  std::vector<Refusal> take_refusals();

  /// Tests turn this off, to show that their work needs the barriers.
  bool places_barriers = true;
  /// The driver's queue is a host's, so preparing work must submit nothing.
  bool is_hosts = false;

 private:
  struct InFlight {
    backend::Ticket ticket = 0;
    std::shared_ptr<Batch> batch;
    std::weak_ptr<Outcome> outcome;
    ThreadToken thread;
    std::uint64_t interrupts = 0;    ///< The count when it was submitted.
    bool has_other_waiters = false;  ///< Than the holders of `outcome`.
  };

  std::shared_ptr<Storage> allocate(std::uint64_t size,
                                    const std::function<void(Storage&)>& create);
  std::shared_ptr<Storage> allocate_buffer(std::uint64_t size, backend::Memory memory);
  Region provide(const Temporary& temporary);
  /// The kernel of every IndirectGuard, which is made at the first call.
  GuardKernel guard_kernel();
  /// True if one is an Outsider.
  bool wait_for_other_users(const Batch& batch);
  void note_refusal(Batch& batch, backend::Ticket ticket, const ThreadToken& thread);
  /// 0 if no work in flight uses it.
  backend::Ticket last_use_of(const Storage& storage);
  /// Lets go of what has ended, before a submission.
  void look_for_ended_work();
  void retire(backend::Ticket ended);
  [[noreturn]] void time_out() const;

  std::shared_ptr<Driver> driver_;
  std::optional<Seconds> timeout_;
  support::InterruptibleMutex mutex_;
  std::vector<InFlight> in_flight_;
  std::map<backend::Memory, std::vector<std::shared_ptr<Storage>>> staging_;
  std::uint64_t staged_outside_pool_ = 0;  ///< Bytes, since the last wait for them.
  std::atomic<backend::Ticket> submitted_ = 0;
  std::atomic<backend::Ticket> ended_ = 0;
  std::vector<Refusal> refusals_;
  std::vector<std::weak_ptr<Batch>> lent_guards_;
  std::mutex indirect_mutex_;
  std::shared_ptr<Program> indirect_program_;
  std::uint64_t epoch_ = 1;
  std::uint64_t serial_ = 0;
};

}  // namespace crosskern::detail
