#include "conformance/generate/image_shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

namespace crosskern::conformance::generate {
namespace {

unsigned faces_of(const ImageShape& shape) { return shape.is_cube ? 6 : 1; }
unsigned slices_of(const ImageShape& shape) { return std::max(shape.layers, 1U) * faces_of(shape); }

std::vector<unsigned> size_of(const ImageShape& shape, unsigned level) {
  std::vector<unsigned> size = shape.size;
  for (unsigned& side : size) side = std::max(side >> level, 1U);
  return size;
}

unsigned texels_before(const ImageShape& shape, unsigned level) {
  unsigned count = 0;
  for (unsigned i = 0; i < level; ++i) count += product_of(size_of(shape, i)) * slices_of(shape);
  return count;
}

}  // namespace

unsigned product_of(const std::vector<unsigned>& sides) {
  return std::accumulate(sides.begin(), sides.end(), 1U, std::multiplies());
}

ImageShape ImageShape::any(Random& random, unsigned dimensions) {
  ImageShape shape;
  shape.is_cube = random.percent(30);
  shape.size.resize(shape.is_cube ? 2 : dimensions);
  for (unsigned& side : shape.size) side = random.between(2, 4);
  if (shape.is_cube) shape.size[1] = shape.size[0];
  if (random.percent(55))
    shape.levels = random.between(2, std::bit_width(std::ranges::max(shape.size)));
  if (shape.size.size() < 3 && random.percent(45)) shape.layers = random.between(1, 3);

  if (shape.levels > 1 && random.percent(30)) shape.level = random.below(shape.levels);
  if (shape.layers != 0 && random.percent(30)) shape.layer = random.below(shape.layers);
  if (shape.is_cube && (shape.layers == 0 || shape.layer) && random.percent(20))
    shape.face = random.below(6);
  shape.has_faces_as_layers = shape.is_cube && random.percent(15);
  return shape;
}

unsigned ImageShape::texels() const { return texels_before(*this, levels); }

std::string ImageShape::keys() const {
  std::string text = fmt::format("size = [{}]\n", fmt::join(size, ", "));
  if (levels != 1) text += fmt::format("levels = {}\n", levels);
  if (layers != 0) text += fmt::format("layers = {}\n", layers);
  return is_cube ? text + "cube = true\n" : text;
}

bool ImageShape::shows_array() const {
  return (layers != 0 && !layer) || (has_faces_as_layers && !face);
}

std::vector<unsigned> ImageShape::sides(unsigned of_level) const {
  std::vector<unsigned> all = size_of(*this, level.value_or(0) + of_level);
  if (shows_array() || shows_cube()) all.push_back(layer ? faces_of(*this) : slices_of(*this));
  return all;
}

unsigned ImageShape::first_texel(unsigned of_level) const {
  const unsigned at = level.value_or(0) + of_level;
  const unsigned slice = layer.value_or(0) * faces_of(*this) + face.value_or(0);
  return texels_before(*this, at) + slice * product_of(size_of(*this, at));
}

std::string ImageShape::suffix() const {
  return (shows_cube() ? "Cube" : fmt::format("{}D", size.size())) + (shows_array() ? "Array" : "");
}

std::vector<std::string> ImageShape::view() const {
  std::vector<std::string> entries;
  if (level) entries.push_back(fmt::format("level = {}", *level));
  if (layer) entries.push_back(fmt::format("layer = {}", *layer));
  if (face) entries.push_back(fmt::format("face = {}", *face));
  return entries;
}

}  // namespace crosskern::conformance::generate
