// Buffers and images: making them, and their handles.
#include <algorithm>
#include <crosskern/device.hpp>

#include "layers/device_state.hpp"
#include "program/requirements.hpp"
#include "record/host_types.hpp"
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

void require_same_size(std::string_view verb, const Region& region, std::size_t host_size) {
  if (host_size == region.size) return;
  fail(Errc::invalid_argument, "cannot {} {} bytes of '{}' with {} bytes on the host", verb,
       region.size, region.storage->label, host_size);
}

void require_element(const Image& image, const detail::Element& element) {
  if (const auto fault = texel_fault(element, image.format()))
    fail(Errc::invalid_argument, "'{}' is {}", image.label(), *fault);
  const FormatInfo& format = describe(image.format());
  const std::size_t size = element.size;
  if (size == 1 || size == size_of(format.stored) || size == format.size) return;
  fail(Errc::invalid_argument,
       "'{}' is {}, with channels of {} bytes and texels of {}, not elements of {}", image.label(),
       format.name, size_of(format.stored), format.size, size);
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

Image Device::image(Format format, Extent extent, const ImageOptions& options) const {
  const std::string what =
      fmt::format("{}D image '{}' of {} x {} x {} {} texels", extent.dimensions, options.label,
                  extent.width, extent.height, extent.depth, name(format));
  const std::array sides{extent.width, extent.height, extent.depth};
  if (extent.dimensions < 1 || extent.dimensions > 3 || std::ranges::min(sides) == 0 ||
      !std::all_of(sides.begin() + extent.dimensions, sides.end(),
                   [](auto side) { return side == 1; })) {
    fail(Errc::invalid_argument,
         "cannot make a {}: each of its sides must be at least 1, and the others 1", what);
  }
  const std::uint32_t longest = info().limits.image_size[extent.dimensions - 1];
  if (std::ranges::max(sides) > longest) {
    fail(Errc::limit_exceeded, "{}: a side is over the limit of {} on {}", what, longest,
         device_label(info()));
  }
  const std::uint64_t size =
      std::uint64_t{extent.width} * extent.height * extent.depth * describe(format).size;
  if (size > info().limits.buffer_size) {
    fail(Errc::limit_exceeded, "{}: {} bytes are over the limit of {} on {}", what, size,
         info().limits.buffer_size, device_label(info()));
  }
  if (state_->formats.at(format) == 0)
    fail(Errc::unsupported, "{}: {} lacks that format", what, device_label(info()));
  return Handles::make<Image>(std::make_shared<detail::ImageState>(
      state_, Region::all(state_->create_image(format, extent, size, options))));
}

std::size_t AnyBuffer::size_bytes() const { return state_->region.size; }

const std::string& AnyBuffer::label() const { return state_->region.storage->label; }

bool AnyBuffer::overlaps(const AnyBuffer& other) const {
  return state_->region.overlaps(other.state_->region);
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
  require_same_size("read", state_->region, out.size());
  state_->device->read(state_->region, out);
}

void AnyBuffer::write_bytes(std::span<const std::byte> data) const {
  require_same_size("write", state_->region, data.size());
  state_->device->write(state_->region, data);
}

void AnyBuffer::require_multiple_of(std::size_t element_size) const {
  if (size_bytes() % element_size == 0) return;
  fail(Errc::invalid_argument, "{} bytes of '{}' are not whole elements of {} bytes", size_bytes(),
       label(), element_size);
}

Format Image::format() const { return state_->region.storage->format; }
Extent Image::extent() const { return state_->region.storage->extent; }
std::size_t Image::size_bytes() const { return state_->region.size; }
const std::string& Image::label() const { return state_->region.storage->label; }

void Image::read_bytes(std::span<std::byte> out, const detail::Element& element) const {
  require_element(*this, element);
  state_->device->read(state_->region, out);
}

void Image::write_bytes(std::span<const std::byte> data, const detail::Element& element) const {
  require_element(*this, element);
  require_same_size("write", state_->region, data.size());
  state_->device->write(state_->region, data);
}

}  // namespace crosskern
