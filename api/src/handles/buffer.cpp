// Making buffers, and their handles.
#include <algorithm>
#include <crosskern/device.hpp>

#include "handles/transfers.hpp"
#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "support/addresses.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"

namespace crosskern {
namespace {

using detail::device_label;
using detail::Handles;
using detail::Region;
using support::fail;

AnyBuffer view_of(std::shared_ptr<detail::DeviceState> device, Region region) {
  return Handles::make<AnyBuffer>(
      std::make_shared<const detail::BufferView>(std::move(device), std::move(region)));
}

void require_feature(const DeviceInfo& info, Feature feature) {
  if (!info.features.contains(feature))
    fail(Errc::unsupported, "{} lacks {}", device_label(info), name(feature));
}

}  // namespace

AnyBuffer Device::allocate(std::size_t count, const detail::Element& element,
                           const BufferOptions& options) const {
  const std::size_t element_size = element.size;
  if (count > info().limits.buffer_size / element_size) {
    fail(Errc::limit_exceeded, "buffer '{}' of {} x {} bytes is over the limit of {} bytes on {}",
         options.label, count, element_size, info().limits.buffer_size, device_label(info()));
  }
  if (options.shareable && options.mapped)
    fail(Errc::invalid_argument, "a buffer cannot be both shareable and mapped");
  if (options.shareable) require_feature(info(), Feature::export_memory);
  const auto storage = state_->create_buffer(count * element_size, options);
  const auto& leaves = element.leaves;
  if (!leaves.empty() && std::ranges::all_of(leaves, [&](const detail::Leaf& leaf) {
        return leaf.unknown_bytes == 0 && leaf.scalar == leaves[0].scalar;
      })) {
    storage->scalar = leaves[0].scalar;
  }
  return view_of(state_, Region::all(storage));
}

AnyBuffer Device::import_any(const AnyBuffer& shareable) const {
  const auto& [owner, region] = *Handles::state(shareable);
  if (owner == state_) return shareable;
  if (!region.storage->sharing || region.storage->counted != region.storage->size) {
    fail(Errc::invalid_argument,
         "cannot import '{}': it was not made with BufferOptions::shareable", shareable.label());
  }
  require_feature(info(), Feature::import_memory);
  if (info().uuid.empty() || info().uuid != owner->info.uuid ||
      state_->queue.traits().driver_uuid != owner->queue.traits().driver_uuid) {
    fail(Errc::unsupported, "cannot import '{}' from {} to {}: they are different GPUs or drivers",
         shareable.label(), device_label(owner->info), device_label(info()));
  }
  const auto storage = state_->import(*owner, region.storage);
  return view_of(state_, {storage, region.offset, region.size});
}

std::size_t AnyBuffer::size_bytes() const { return state_->region.size; }

const std::string& AnyBuffer::label() const { return state_->region.storage->label; }

bool AnyBuffer::overlaps(const AnyBuffer& other) const {
  return state_->region.overlaps(other.state_->region);
}

std::uint64_t AnyBuffer::address() const {
  return state_->device->addresses.address_of(state_->region.storage) + state_->region.offset;
}

void detail::assign_addresses(const Device& device,
                              const std::map<std::uint64_t, AnyBuffer>& buffers) {
  std::map<std::uint64_t, std::shared_ptr<Storage>> all;
  for (const auto& [address, buffer] : buffers)
    all[address] = Handles::state(buffer)->region.storage;
  Handles::state(device)->addresses.assign(all);
}

AnyBuffer AnyBuffer::slice_elements(std::size_t first, std::size_t count,
                                    std::size_t element_size) const {
  const std::size_t size = size_bytes() / element_size;
  if (first > size || count > size - first) {  // first + count could wrap.
    fail(Errc::invalid_argument, "cannot take {} elements from {} of '{}', which has {}", count,
         first, label(), size);
  }
  return view_of(state_->device, state_->region.part(first * element_size, count * element_size));
}

void AnyBuffer::read_bytes(std::span<std::byte> out) const {
  detail::require_same_size("read", label(), size_bytes(), out.size());
  state_->device->read(state_->region, out);
}

void AnyBuffer::write_bytes(std::span<const std::byte> data) const {
  detail::require_same_size("write", label(), size_bytes(), data.size());
  state_->device->write(state_->region, data);
}

AnyReadback AnyBuffer::start_read() const {
  return detail::start_reading(state_->device, {&state_->region, 1});
}

std::byte* AnyBuffer::mapped_bytes(std::size_t alignment) const {
  const Region& region = state_->region;
  if (!region.storage->is_mapped)
    fail(Errc::invalid_argument, "'{}' was not made with BufferOptions::mapped", label());
  std::byte* start = region.storage->buffer->mapped + region.offset;
  if (reinterpret_cast<std::uintptr_t>(start) % alignment != 0) {
    fail(Errc::invalid_argument, "'{}' at offset {} is not aligned to the {} bytes of its type",
         label(), region.offset, alignment);
  }
  return start;
}

void AnyBuffer::require_multiple_of(std::size_t element_size) const {
  if (size_bytes() % element_size == 0) return;
  fail(Errc::invalid_argument, "{} bytes of '{}' are not whole elements of {} bytes", size_bytes(),
       label(), element_size);
}

}  // namespace crosskern
