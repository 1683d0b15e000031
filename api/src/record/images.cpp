#include "record/images.hpp"

#include "program/requirements.hpp"
#include "support/fail.hpp"

namespace crosskern::detail {

void require_image(const Recipient& device, const support::ImageShape& shape,
                   std::string_view label) {
  const Limits& limits = device.info.limits;
  const auto require_at_most = [&](std::uint64_t value, std::uint64_t limit,
                                   std::string_view what) {
    if (value <= limit) return;
    support::fail(Errc::limit_exceeded, "'{}', a {}, has {} {}, over the limit of {} on {}", label,
                  to_text(shape), value, what, limit, device_label(device.info));
  };
  const Extent& extent = shape.extent;
  require_at_most(std::max({extent.width, extent.height, extent.depth}),
                  limits.image_size[extent.dimensions - 1], "texels along a side");
  if (shape.slices() > 1) require_at_most(shape.slices(), limits.image_layers, "layers and faces");
  require_at_most(shape.size(), limits.buffer_size, "bytes");
  if (device.formats.at(shape.format) == 0) {
    support::fail(Errc::unsupported, "'{}', a {}: {} lacks that format", label, to_text(shape),
                  device_label(device.info));
  }
}

Region span_of(const std::shared_ptr<Storage>& image, const support::ImageView& view) {
  const std::uint64_t first = image->shape.piece(view, 0).offset;
  const support::ImagePiece last = image->shape.piece(view, view.levels - 1);
  return {image, first, last.offset + last.size - first};
}

std::vector<Region> levels_of(const ImageState& image) {
  std::vector<Region> regions;
  for (std::uint32_t level = 0; level < image.view.levels; ++level) {
    const support::ImagePiece piece = image.region.storage->shape.piece(image.view, level);
    regions.push_back({image.region.storage, piece.offset, piece.size});
  }
  return regions;
}

}  // namespace crosskern::detail
