#include "execute/queue.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "program/requirements.hpp"
#include "record/program.hpp"
#include "support/copy.hpp"
#include "support/descriptor.hpp"
#include "support/fail.hpp"
#include "support/process.hpp"

namespace crosskern::detail {
namespace {

using backend::Memory;
using backend::Ticket;

constexpr Seconds forever(1e9);
// Past this, submit() waits. It bounds the memory that dropped buffers still hold.
constexpr std::size_t most_in_flight = 1024;
constexpr std::uint64_t transfer_chunk = std::uint64_t{32} << 20U;
constexpr std::uint64_t least_staging = 4096;
constexpr std::uint64_t staging_budget = std::uint64_t{128} << 20U;
constexpr std::size_t most_staging_buffers = 32;

// The last ticket that has ended, once that is `ticket` or the time is up.
Ticket wait_on(backend::Device& device, Ticket ticket, Seconds timeout) {
  Ticket ended = 0;
  support::wait_in_slices(timeout, [&](std::chrono::nanoseconds slice) {
    ended = device.wait(ticket, slice);
    return ended >= ticket;
  });
  return ended;
}

Origin origin_of(const Batch& batch, Ticket ticket, ThreadToken thread) {
  auto written = std::make_shared<std::set<std::uint64_t>>();
  for (const Batch::Use& use : batch.uses) {
    if (use.writes) written->insert(use.storage->serial);
  }
  return {std::move(thread), ticket, std::move(written)};
}

bool is_indirect(const Step& step) {
  const auto* dispatch = std::get_if<DispatchStep>(&step.work);
  return dispatch != nullptr && dispatch->indirect.storage;
}

std::uint64_t chunk_size(const Region& region) {
  return region.storage->image ? region.size : transfer_chunk;
}

}  // namespace

Queue::Queue(std::unique_ptr<backend::Device> device, std::optional<Seconds> timeout)
    : driver_(std::make_shared<Driver>()), timeout_(timeout) {
  driver_->device = std::move(device);
  in_flight_.reserve(most_in_flight);
}

Queue::~Queue() {
  try {
    // Whoever has interrupted a wait does not want to wait for the same work here.
    const bool interrupted =
        !in_flight_.empty() && in_flight_[0].interrupts != support::interrupt_count();
    if (wait_for(submitted_, interrupted ? support::wait_slice : timeout_.value_or(forever)))
      return;
  } catch (const Error& error) {
    if (error.code() == Errc::device_lost) return;
  } catch (const std::exception&) {
    // This wait was interrupted.
  }
  // The GPU may still use all this, and a driver that is asked to free it would block.
  static auto& abandoned = *new std::vector<std::vector<InFlight>>;
  static std::mutex abandoned_mutex;
  const std::scoped_lock lock(abandoned_mutex);
  abandoned.push_back(std::move(in_flight_));
}

std::shared_ptr<Storage> Queue::allocate(std::uint64_t size,
                                         const std::function<void(Storage&)>& create) {
  auto storage = support::make_driver_owner<Storage>(driver_);
  storage->size = size;
  const auto attempt = [&] {
    const std::scoped_lock lock(mutex_);
    create(*storage);
    storage->serial = ++serial_;
  };
  try {
    attempt();
  } catch (const Error& error) {
    if (error.code() != Errc::out_of_memory || submitted_ == ended_) throw;
    wait(submitted_);  // That frees what the user has dropped.
    attempt();
  }
  return storage;
}

std::shared_ptr<Storage> Queue::allocate_buffer(std::uint64_t size, Memory memory) {
  return allocate(size, [&](Storage& storage) {
    storage.buffer =
        driver_->device->create_buffer(round_up(std::max<std::uint64_t>(size, 1), 16), memory);
  });
}

std::shared_ptr<Storage> Queue::create_buffer(std::uint64_t size, Memory memory) {
  auto storage = allocate_buffer(size, memory);
  if (memory == Memory::shareable) storage->sharing = std::make_shared<Sharing>();
  driver_->bytes_in_use += storage->counted = size;
  if (memory == Memory::mapped) {
    storage->is_exposed = storage->is_mapped = true;
    std::memset(storage->buffer->mapped, 0, round_up(size, 16));
  } else if (size > 0) {
    run({FillStep{{storage, 0, round_up(size, 16)}, Bytes(4)}});
  }
  return storage;
}

std::shared_ptr<Storage> Queue::create_image(const support::ImageShape& shape) {
  auto storage = allocate(
      shape.size(), [&](Storage& made) { made.image = driver_->device->create_image(shape); });
  storage->shape = shape;
  driver_->bytes_in_use += storage->counted = storage->size;
  run({ClearStep{storage}});
  return storage;
}

std::shared_ptr<Storage> Queue::empty_storage(std::uint64_t size) {
  return allocate(size, [](Storage&) {});
}

backend::ExportedMemory Queue::export_memory(const Storage& shareable) {
  const std::scoped_lock lock(mutex_);
  return driver_->device->export_buffer(*shareable.buffer);
}

std::shared_ptr<Storage> Queue::import(Queue& owner, const Storage& shareable) {
  auto storage = empty_storage(shareable.size);
  storage->sharing = shareable.sharing;
  const backend::ExportedMemory memory = owner.export_memory(shareable);
  const support::Descriptor semaphore(memory.semaphore_fd);
  const std::scoped_lock lock(mutex_);
  storage->buffer = driver_->device->import_buffer(memory);
  return storage;
}

Region Queue::scratch(std::uint64_t size) {
  return Region::all(allocate_buffer(size, Memory::device));
}

Region Queue::staging(std::uint64_t size, Memory memory, bool may_wait) {
  const std::uint64_t rounded =
      size > transfer_chunk ? size : std::bit_ceil(std::max(size, least_staging));
  const auto is_free = [](const std::shared_ptr<Storage>& storage) {
    return storage.use_count() == 1;
  };
  std::unique_lock lock(mutex_);
  auto& pool = staging_[memory];
  const auto has_room = [&] {
    std::uint64_t total = rounded;
    for (const auto& storage : pool) total += storage->size;
    return total <= staging_budget && pool.size() < most_staging_buffers;
  };
  for (const bool waited : {false, true}) {
    for (const auto& storage : pool) {
      if (storage->size == rounded && is_free(storage)) return {storage, 0, size};
    }
    if (!has_room()) std::erase_if(pool, is_free);
    // Past the pool, transfers wait for the earlier ones, instead of all being staged at once.
    if (waited || !may_wait || has_room() || (staged_outside_pool_ += rounded) < transfer_chunk)
      break;
    staged_outside_pool_ = 0;
    lock.unlock();
    wait(submitted_);
    lock.lock();
  }
  lock.unlock();
  auto storage = allocate_buffer(rounded, memory);
  lock.lock();
  if (has_room()) pool.push_back(storage);
  return {std::move(storage), 0, size};
}

Region Queue::provide(const Temporary& temporary) {
  const auto& [stand_in, wanted, contents] = temporary;
  const Memory memory =
      is_hosts && wanted == Memory::device && !contents.empty() ? Memory::mapped : wanted;
  const bool is_staging = memory == Memory::upload || memory == Memory::readback;
  Region region = is_staging ? staging(stand_in->size, memory)
                             : Region::all(allocate_buffer(stand_in->size, memory));
  if (memory != Memory::device) {
    std::ranges::copy(contents, region.storage->buffer->mapped);
  } else if (!contents.empty()) {
    write(region, contents);
  }
  return region;
}

std::shared_ptr<Batch> Queue::prepare(std::span<const Step> steps) {
  auto batch = support::make_driver_owner<Batch>();
  batch->driver = driver_;
  const bool has_indirect = std::ranges::any_of(steps, is_indirect);
  Expansion work = expand(steps, traits().info, has_indirect ? guard_kernel() : GuardKernel{});
  std::vector<Region> regions;
  for (const Temporary& each : work.temporaries) regions.push_back(provide(each));
  work.place(regions);
  lower(work, places_barriers, *batch);
  if (work.guard) batch->guard.emplace(std::move(*work.guard));
  const std::scoped_lock lock(mutex_);
  batch->prepared = driver_->device->prepare(batch->commands, batch->ways);
  return batch;
}

void Queue::unbind(Batch& batch) {
  const std::scoped_lock lock(mutex_);
  batch.uses.resize(batch.fixed_uses);
}

bool Queue::revise(Batch& batch, std::span<const Step> steps) {
  const std::scoped_lock lock(mutex_);
  if (!detail::revise(batch, steps, traits().info.limits)) return false;
  driver_->device->prepare_again(*batch.prepared);
  return true;
}

void Queue::lend(const std::shared_ptr<Batch>& batch,
                 const std::function<void(backend::Batch&)>& use) {
  const std::scoped_lock lock(mutex_);
  const auto is_it = [&](const std::weak_ptr<Batch>& each) { return each.lock() == batch; };
  if (batch->guard && std::ranges::none_of(lent_guards_, is_it)) lent_guards_.push_back(batch);
  use(*batch->prepared);
}

void Queue::note_refusal(Batch& batch, Ticket ticket, const ThreadToken& thread) {
  if (auto error = batch.guard ? batch.guard->take_refusal() : std::nullopt)
    refusals_.push_back({*error, origin_of(batch, ticket, thread)});
}

bool Queue::wait_for_other_users(const Batch& batch) {
  std::shared_ptr<Outsider> outsider;
  for (const Batch::Use& use : batch.uses) {
    if (!use.storage->sharing) continue;
    std::unique_lock lock(use.storage->sharing->mutex);
    const std::shared_ptr<Driver> user = use.storage->sharing->user.lock();
    const Ticket ticket = use.storage->sharing->ticket;
    if (!outsider) outsider = use.storage->sharing->outsider.lock();
    lock.unlock();
    if (user && user != driver_ &&
        wait_on(*user->device, ticket, timeout_.value_or(forever)) < ticket) {
      time_out();
    }
  }
  if (outsider) outsider->wait();
  return outsider != nullptr;
}

Ticket Queue::submit(const std::shared_ptr<Batch>& batch, const std::weak_ptr<Outcome>& outcome) {
  const bool has_outsider = wait_for_other_users(*batch);
  std::unique_lock lock(mutex_);
  look_for_ended_work();
  // One batch has one set of timestamps.
  while (in_flight_.size() == most_in_flight || (batch->timestamps > 0 && batch->last > ended_)) {
    const Ticket oldest = in_flight_[0].ticket;
    lock.unlock();
    wait(oldest);
    lock.lock();
  }
  const bool barrier =
      places_barriers && std::ranges::any_of(batch->uses, [&](const Batch::Use& use) {
        return use.storage->stamps.conflicts(use.writes, epoch_);
      });
  const Ticket ticket = driver_->device->submit(*batch->prepared, barrier);
  if (barrier) ++epoch_;
  // Work without an outcome is the library's own, which keeps the ticket.
  bool has_other_waiters = outcome.expired();
  for (const Batch::Use& use : batch->uses) {
    use.storage->stamps.note(use.writes, epoch_);
    has_other_waiters = has_other_waiters || use.storage->is_mapped || use.storage->sharing;
    if (Sharing* sharing = use.storage->sharing.get()) {
      const std::scoped_lock sharing_lock(sharing->mutex);
      sharing->user = driver_;
      sharing->ticket = ticket;
    }
  }
  in_flight_.push_back(
      {ticket, batch, outcome, this_thread(), support::interrupt_count(), has_other_waiters});
  submitted_ = batch->last = ticket;
  lock.unlock();
  if (has_outsider) wait(ticket);
  return ticket;
}

// A backend may let a submission end together with the next, unless wait() is asked about it in
// between. So we ask about each one that somebody can still wait for: later work must not hold up
// that wait, or make it time out. A host's context makes progress only when it is asked.
void Queue::look_for_ended_work() {
  if (in_flight_.empty()) return;
  const InFlight& last = in_flight_.back();
  const bool may_be_awaited = is_hosts || last.has_other_waiters || !last.outcome.expired();
  retire(driver_->device->wait(may_be_awaited ? last.ticket : 0, {}));
}

void Queue::retire(Ticket ended) {
  const auto end = std::ranges::upper_bound(in_flight_, ended, {}, &InFlight::ticket);
  for (auto entry = in_flight_.begin(); entry != end; ++entry) {
    note_refusal(*entry->batch, entry->ticket, entry->thread);
    if (entry->batch->timestamps == 0) continue;
    if (const auto outcome = entry->outcome.lock()) {
      outcome->seconds.resize(entry->batch->timestamps);
      driver_->device->read_timestamps(*entry->batch->prepared, outcome->seconds);
    }
  }
  in_flight_.erase(in_flight_.begin(), end);
  if (ended > ended_) ended_ = ended;
}

bool Queue::wait_for(Ticket ticket, Seconds timeout) {
  support::require_own_drivers();
  if (ticket <= ended_) return true;
  const Ticket ended = wait_on(*driver_->device, ticket, timeout);
  const std::scoped_lock lock(mutex_);
  retire(ended);
  return ended >= ticket;
}

void Queue::wait(Ticket ticket) {
  if (!wait_for(ticket, timeout_.value_or(forever))) time_out();
}

void Queue::time_out() const {
  support::fail(Errc::timeout, "work on {} has not ended after {} s", device_label(traits().info),
                timeout_.value_or(forever).count());
}

Ticket Queue::last_use_of(const Storage& storage) {
  const std::scoped_lock lock(mutex_);
  Ticket last = 0;
  for (const InFlight& each : in_flight_) {
    const auto is_it = [&](const Batch::Use& use) { return use.storage.get() == &storage; };
    if (std::ranges::any_of(each.batch->uses, is_it)) last = each.ticket;
  }
  return last;
}

void Queue::write(const Region& target, std::span<const std::byte> data) {
  // The host may look at mapped memory at once, so a copy cannot be left on the queue.
  if (target.storage->is_mapped) {
    wait(last_use_of(*target.storage));
    return support::copy_bytes(data, target.storage->buffer->mapped + target.offset);
  }
  for (std::uint64_t at = 0; at < target.size; at += chunk_size(target)) {
    const Region chunk = staging(std::min(chunk_size(target), target.size - at), Memory::upload);
    support::copy_bytes(data.subspan(at, chunk.size), chunk.storage->buffer->mapped);
    run({CopyStep{chunk, target.part(at, chunk.size)}});
  }
}

Download Queue::start_read(std::span<const Region> parts, bool may_wait) {
  std::uint64_t size = 0;
  for (const Region& part : parts) size += part.size;
  if (size == 0) return {};
  Download download{staging(size, Memory::readback, may_wait)};
  std::uint64_t done = 0;
  for (const Region& part : parts) {
    download.ticket = run({CopyStep{part, download.staged.part(done, part.size)}});
    done += part.size;
  }
  return download;
}

void Queue::finish_read(const Download& download, std::byte* out) {
  if (download.staged.size == 0) return;
  wait(download.ticket);
  support::copy_bytes({download.staged.storage->buffer->mapped, download.staged.size}, out);
}

// The device copies each chunk while the host takes the one before.
void Queue::read(const Region& source, std::span<std::byte> out) {
  const std::uint64_t step = chunk_size(source);
  const auto start = [&](std::uint64_t at) {
    const Region chunk = source.part(at, std::min(step, source.size - std::min(at, source.size)));
    return start_read({&chunk, 1});
  };
  Download next = start(0);
  for (std::uint64_t at = 0; at < source.size; at += step)
    finish_read(std::exchange(next, start(at + step)), out.data() + at);
}

std::vector<Refusal> Queue::take_refusals() {
  const std::scoped_lock lock(mutex_);
  std::erase_if(lent_guards_, [&](const std::weak_ptr<Batch>& lent) {
    const std::shared_ptr<Batch> batch = lent.lock();
    if (batch) note_refusal(*batch, submitted_, this_thread());
    return !batch;
  });
  return std::exchange(refusals_, {});
}

GuardKernel Queue::guard_kernel() {
  const std::scoped_lock lock(indirect_mutex_);
  if (!indirect_program_) {
    indirect_program_ = support::make_driver_owner<Program>(driver_, IndirectGuard::shader(),
                                                            KernelOptions{}, Checks{}, false);
  }
  return {indirect_program_, indirect_program_->variant({})};
}

std::vector<std::string> Queue::take_messages() {
  const std::scoped_lock lock(mutex_);
  return driver_->device->take_messages();
}

}  // namespace crosskern::detail
