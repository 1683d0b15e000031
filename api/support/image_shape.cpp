#include "support/image_shape.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "support/fail.hpp"

namespace crosskern::support {
namespace {

const char* find_fault(const ImageShape& shape, std::uint32_t most_levels) {
  const auto& [format, extent, levels, layers, cube] = shape;
  const std::array sides{extent.width, extent.height, extent.depth};
  if (extent.dimensions < 1 || extent.dimensions > 3 || std::ranges::min(sides) == 0 ||
      !std::all_of(sides.begin() + extent.dimensions, sides.end(),
                   [](auto side) { return side == 1; }))
    return "each of its sides must be at least 1, and the others 1";
  if (levels == 0) return "it needs at least one level";
  if (levels > most_levels) return "an earlier level is already down to one texel";
  if (cube && (extent.dimensions != 2 || extent.width != extent.height))
    return "a cube's faces are 2D and square";
  if (layers > ~0U / cube_faces) return "it has too many layers";
  if (extent.dimensions == 3 && layers != 0) return "a 3D image cannot be an array";
  if (extent.dimensions != 2 && describe(format).depth) return "a depth format needs a 2D image";
  return nullptr;
}

}  // namespace

ImageShape ImageShape::of(Format format, Extent extent, const ImageOptions& options) {
  const auto most = static_cast<std::uint32_t>(
      std::bit_width(std::max({extent.width, extent.height, extent.depth})));
  const ImageShape shape{format, extent, options.levels == all_levels ? most : options.levels,
                         options.layers, options.cube};
  if (const char* fault = find_fault(shape, most)) {
    fail(Errc::invalid_argument, "cannot make {}a {}: {}",
         options.label.empty() ? "" : "'" + options.label + "', ", to_text(shape), fault);
  }
  return shape;
}

ImageShape ImageShape::of(const Image& image) {
  return {image.format(), image.extent(), image.levels(), image.layers(), image.is_cube()};
}

ImageOptions ImageShape::options(std::string label) const {
  return {std::move(label), levels, layers, cube};
}

std::uint32_t ImageShape::slices() const { return std::max(layers, 1U) * (cube ? cube_faces : 1); }

Extent ImageShape::extent_of(std::uint32_t level) const {
  Extent halved = extent;
  for (std::uint32_t* side : {&halved.width, &halved.height, &halved.depth})
    *side = std::max(*side >> level, 1U);
  return halved;
}

std::uint64_t ImageShape::slice_size(std::uint32_t level) const {
  const Extent sides = extent_of(level);
  return std::uint64_t{sides.width} * sides.height * sides.depth * describe(format).size;
}

std::uint64_t ImageShape::offset_of(std::uint32_t level, std::uint32_t slice) const {
  std::uint64_t offset = slice == 0 ? 0 : slice * slice_size(level);
  for (std::uint32_t before = 0; before < level; ++before) offset += slices() * slice_size(before);
  return offset;
}

ImageShape ImageShape::shape_of(const ImageView& view) const {
  return {format, extent_of(view.first_level), view.levels,
          view.is_array ? view.slices / (view.is_cube ? cube_faces : 1) : 0, view.is_cube};
}

ImagePiece ImageShape::piece(const ImageView& view, std::uint32_t level) const {
  level += view.first_level;
  return {level, view.first_slice, view.slices, offset_of(level, view.first_slice),
          view.slices * slice_size(level)};
}

ImagePiece ImageShape::slice_at(std::uint64_t offset) const {
  std::uint32_t level = 0;
  while (level + 1 < levels && offset >= offset_of(level + 1)) ++level;
  const auto slice = static_cast<std::uint32_t>((offset - offset_of(level)) / slice_size(level));
  return {level, slice, 1, offset_of(level, slice), slice_size(level)};
}

std::vector<ImagePiece> ImageShape::pieces(std::uint64_t offset, std::uint64_t size) const {
  std::vector<ImagePiece> found;
  for (const std::uint64_t end = offset + size; offset < end; offset += found.back().size) {
    ImagePiece& next = found.emplace_back(slice_at(offset));
    next.size = std::min(end, offset_of(next.level + 1)) - offset;
    next.slices = static_cast<std::uint32_t>(next.size / slice_size(next.level));
  }
  return found;
}

std::string to_text(const ImageShape& shape) {
  const Extent& extent = shape.extent;
  const std::array sides{extent.width, extent.height, extent.depth};
  const std::size_t shown =
      sides[2] != 1 ? 3 : std::clamp(extent.dimensions, sides[1] != 1 ? 2U : 1U, 3U);
  std::string text = fmt::format("{}D {} {} of {} texels", extent.dimensions, name(shape.format),
                                 shape.cube ? "cube" : "image",
                                 fmt::join(sides.begin(), sides.begin() + shown, " x "));
  if (shape.levels != 1) text += fmt::format(" with {} levels", shape.levels);
  if (shape.layers != 0)
    text += fmt::format(" in {} layer{}", shape.layers, shape.layers == 1 ? "" : "s");
  return text;
}

std::string slice_name(const ImageShape& shape, const ImagePiece& slice) {
  constexpr std::array faces{"+X", "-X", "+Y", "-Y", "+Z", "-Z"};
  std::vector<std::string> parts;
  if (shape.levels > 1) parts.push_back(fmt::format("level {}", slice.level));
  if (shape.layers != 0)
    parts.push_back(fmt::format("layer {}", slice.first_slice / (shape.cube ? cube_faces : 1)));
  if (shape.cube) parts.push_back(fmt::format("face {}", faces[slice.first_slice % cube_faces]));
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace crosskern::support
