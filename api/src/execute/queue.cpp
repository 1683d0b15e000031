#include "execute/queue.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "program/requirements.hpp"
#include "record/program.hpp"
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

std::shared_ptr<Storage> Queue::create_buffer(std::uint64_t size, bool shareable) {
  auto storage = allocate_buffer(size, shareable ? Memory::shareable : Memory::device);
  if (shareable) storage->sharing = std::make_shared<Sharing>();
  driver_->bytes_in_use += storage->counted = size;
  if (size > 0) run({FillStep{{storage, 0, round_up(size, 16)}, Bytes(4)}});
  return storage;
}

std::shared_ptr<Storage> Queue::create_image(Format format, Extent extent, std::uint64_t size) {
  auto storage = allocate(size, [&](Storage& made) {
    made.image = driver_->device->create_image({format, extent});
  });
  storage->format = format;
  storage->extent = extent;
  driver_->bytes_in_use += storage->counted = size;
  run({ClearStep{storage}});
  return storage;
}

std::shared_ptr<Storage> Queue::import(Queue& owner, const Storage& shareable) {
  std::unique_lock owner_lock(owner.mutex_);
  const backend::ExportedMemory memory = owner.driver_->device->export_buffer(*shareable.buffer);
  owner_lock.unlock();
  auto storage = support::make_driver_owner<Storage>(driver_);
  const std::scoped_lock lock(mutex_);
  storage->buffer = driver_->device->import_buffer(memory);
  storage->size = shareable.size;
  storage->serial = ++serial_;
  storage->sharing = shareable.sharing;
  return storage;
}

Region Queue::scratch(std::uint64_t size) {
  return Region::all(allocate_buffer(size, Memory::device));
}

Region Queue::staging(std::uint64_t size, Memory memory) {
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
    if (waited || has_room() || (staged_outside_pool_ += rounded) < transfer_chunk) break;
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
  const auto& [stand_in, memory, contents] = temporary;
  Region region =
      memory == Memory::device ? scratch(stand_in->size) : staging(stand_in->size, memory);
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
  const std::vector<backend::Command> commands = lower(work, places_barriers, *batch);
  if (work.guard) batch->guard.emplace(std::move(*work.guard));
  const std::scoped_lock lock(mutex_);
  batch->prepared = driver_->device->prepare(commands, batch->ways);
  return batch;
}

void Queue::wait_for_other_devices(const Batch& batch) {
  for (const Batch::Use& use : batch.uses) {
    if (!use.storage->sharing) continue;
    std::unique_lock lock(use.storage->sharing->mutex);
    const std::shared_ptr<Driver> user = use.storage->sharing->user.lock();
    const Ticket ticket = use.storage->sharing->ticket;
    lock.unlock();
    if (user && user != driver_ &&
        wait_on(*user->device, ticket, timeout_.value_or(forever)) < ticket) {
      time_out();
    }
  }
}

Ticket Queue::submit(const std::shared_ptr<Batch>& batch, const std::weak_ptr<Outcome>& outcome) {
  wait_for_other_devices(*batch);
  std::unique_lock lock(mutex_);
  if (!in_flight_.empty()) retire(driver_->device->wait(submitted_, {}));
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
  for (const Batch::Use& use : batch->uses) {
    use.storage->stamps.note(use.writes, epoch_);
    if (Sharing* sharing = use.storage->sharing.get()) {
      const std::scoped_lock sharing_lock(sharing->mutex);
      sharing->user = driver_;
      sharing->ticket = ticket;
    }
  }
  in_flight_.push_back({ticket, batch, outcome, this_thread(), support::interrupt_count()});
  return submitted_ = batch->last = ticket;
}

void Queue::retire(Ticket ended) {
  const auto end = std::ranges::upper_bound(in_flight_, ended, {}, &InFlight::ticket);
  for (auto entry = in_flight_.begin(); entry != end; ++entry) {
    if (auto error = entry->batch->guard ? entry->batch->guard->take_refusal() : std::nullopt)
      refusals_.push_back({*error, origin_of(*entry->batch, entry->ticket, entry->thread)});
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

void Queue::write(const Region& target, std::span<const std::byte> data) {
  for (std::uint64_t at = 0; at < target.size; at += chunk_size(target)) {
    const Region chunk = staging(std::min(chunk_size(target), target.size - at), Memory::upload);
    std::memcpy(chunk.storage->buffer->mapped, data.data() + at, chunk.size);
    run({CopyStep{chunk, target.part(at, chunk.size)}});
  }
}

void Queue::read(const Region& source, std::span<std::byte> out) {
  for (std::uint64_t at = 0; at < source.size; at += chunk_size(source)) {
    const Region chunk = staging(std::min(chunk_size(source), source.size - at), Memory::readback);
    wait(run({CopyStep{source.part(at, chunk.size), chunk}}));
    std::memcpy(out.data() + at, chunk.storage->buffer->mapped, chunk.size);
  }
}

std::vector<Refusal> Queue::take_refusals() {
  const std::scoped_lock lock(mutex_);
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
