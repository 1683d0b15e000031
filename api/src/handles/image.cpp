// Making images, and their handles and views.
#include <crosskern/device.hpp>
#include <cstring>

#include "handles/transfers.hpp"
#include "layers/device_state.hpp"
#include "record/host_types.hpp"
#include "record/images.hpp"
#include "support/fail.hpp"
#include "support/handles.hpp"

namespace crosskern {
namespace {

using detail::ImageState;
using detail::Region;
using support::fail;
using support::ImageShape;
using support::ImageView;

ImageShape shape_of(const ImageState& image) {
  return image.region.storage->shape.shape_of(image.view);
}

Image view_of(const std::shared_ptr<detail::DeviceState>& device,
              const std::shared_ptr<detail::Storage>& storage, const ImageView& view) {
  return detail::Handles::make<Image>(
      std::make_shared<ImageState>(device, span_of(storage, view), view));
}

void require_part(const Image& image, std::string_view part, std::uint32_t index,
                  std::uint32_t count) {
  if (index < count) return;
  fail(Errc::invalid_argument, "'{}' has no {} {}: it is a {}", image.label(), part, index,
       to_text(ImageShape::of(image)));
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

}  // namespace

// OpenGL would clamp such a number, and Vulkan leaves it undefined.
void detail::require_depths(const Image& image, std::span<const std::byte> data) {
  for (std::size_t at = 0; image.format() == Format::depth32f && at < data.size(); at += 4) {
    float depth = 0;
    std::memcpy(&depth, &data[at], 4);
    if (!(depth >= 0 && depth <= 1))
      fail(Errc::invalid_argument, "'{}' holds depths from 0 to 1, not {}", image.label(), depth);
  }
}

Image Device::image(Format format, Extent extent, const ImageOptions& options) const {
  const ImageShape shape = ImageShape::of(format, extent, options);
  require_image(*state_, shape, options.label);
  return view_of(state_, state_->create_image(shape, options.label), shape.whole());
}

Format Image::format() const { return state_->region.storage->shape.format; }
Extent Image::extent() const { return shape_of(*state_).extent; }
std::uint32_t Image::levels() const { return state_->view.levels; }
std::uint32_t Image::layers() const { return shape_of(*state_).layers; }
bool Image::is_cube() const { return state_->view.is_cube; }
std::size_t Image::size_bytes() const { return shape_of(*state_).size(); }
const std::string& Image::label() const { return state_->region.storage->label; }

bool Image::operator==(const Image& other) const {
  const auto texels = [](const Region& region) {
    return std::tie(region.storage, region.offset, region.size);
  };
  return texels(state_->region) == texels(other.state_->region);
}

Image Image::level(std::uint32_t index) const {
  require_part(*this, "level", index, levels());
  ImageView view = state_->view;
  view.first_level += index;
  view.levels = 1;
  return view_of(state_->device, state_->region.storage, view);
}

Image Image::layer(std::uint32_t index) const {
  require_part(*this, "layer", index, std::max(layers(), 1U));
  ImageView view = state_->view;
  view.slices = is_cube() ? support::cube_faces : 1;
  view.first_slice += index * view.slices;
  view.is_array = false;
  return view_of(state_->device, state_->region.storage, view);
}

Image Image::face(std::uint32_t index) const {
  require_part(*this, "face", index, is_cube() ? support::cube_faces : 0);
  if (layers() > 1)
    fail(Errc::invalid_argument, "'{}' has {} cubes, so choose a layer before a face", label(),
         layers());
  const ImageView& cube = state_->view;
  return view_of(state_->device, state_->region.storage,
                 {cube.first_level, cube.levels, cube.first_slice + index});
}

void Image::read_bytes(std::span<std::byte> out, const detail::Element& element) const {
  require_element(*this, element);
  for (const Region& level : levels_of(*state_)) {
    state_->device->read(level, out.first(level.size));
    out = out.subspan(level.size);
  }
}

AnyReadback Image::start_read(const detail::Element& element) const {
  require_element(*this, element);
  return start_reading(state_->device, levels_of(*state_));
}

void Image::write_bytes(std::span<const std::byte> data, const detail::Element& element) const {
  require_element(*this, element);
  detail::require_same_size("write", label(), size_bytes(), data.size());
  detail::require_depths(*this, data);
  for (const Region& level : levels_of(*state_)) {
    state_->device->write(level, data.first(level.size));
    data = data.subspan(level.size);
  }
}

}  // namespace crosskern
