// A case's images, views and samplers.
#include <fmt/ranges.h>

#include "conformance/case/toml/toml_data.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

Extent make_extent(const std::vector<std::uint32_t>& sides) {
  if (sides.size() == 1) return {sides[0]};
  if (sides.size() == 2) return {sides[0], sides[1]};
  return {sides[0], sides[1], sides[2]};
}

// From the shape of a file that holds level 0.
Extent extent_of(std::vector<std::uint64_t> shape, const Storage& image, const Place& place) {
  const std::uint32_t channels = describe(*image.format).channels;
  const std::string text = fmt::format("({})", fmt::join(shape, ", "));
  const std::size_t leading = (image.layers != 0 ? 1 : 0) + (image.cube ? 1 : 0);
  const std::size_t most = leading + (leading == 0 ? 3 : 2);
  const bool has_channels = channels == 1 || (!shape.empty() && shape.back() == channels);
  if (has_channels && (channels > 1 || (shape.size() == most + 1 && shape.back() == 1)))
    shape.pop_back();
  const bool sized = std::ranges::all_of(shape, [](auto s) { return s > 0 && s <= UINT32_MAX; });
  if (!has_channels || !sized || shape.size() <= leading || shape.size() > most) {
    place.fail(fmt::format("the file's shape {} is not {}{}{}[h][w]{}, as {} needs", text,
                           image.layers != 0 ? "[layer]" : "", image.cube ? "[6]" : "",
                           leading == 0 ? "[d]" : "",
                           channels > 1 ? fmt::format("[{}]", channels) : "", name(*image.format)));
  }
  return make_extent({shape.rbegin(), shape.rend() - static_cast<std::ptrdiff_t>(leading)});
}

// The image's first levels, if they have this many numbers, and else all of it.
Storage first_levels(Storage image, std::uint64_t numbers) {
  for (std::uint32_t levels = 1; levels < image.levels; ++levels) {
    if (image.image().offset_of(levels) != numbers * size_of(image.scalar)) continue;
    image.levels = levels;
    image.count = numbers;
  }
  return image;
}

}  // namespace

std::vector<std::string_view> TomlData::with_sampler_keys(std::vector<std::string_view> keys) {
  keys.insert(keys.end(), {"filter", "min_filter", "level_filter", "address", "address_y",
                           "address_z", "border", "min_level", "max_level", "compare"});
  return keys;
}

Sampler TomlData::read_sampler(const Node& node, Sampler sampler) {
  const auto read = [&]<class Enum>(const char* key, auto& field, Enum /*type*/) {
    if (const Node* given = node.find(key)) field = choose<Enum>(*given, key);
  };
  read("filter", sampler.filter, Filter{});
  read("min_filter", sampler.min_filter, Filter{});
  read("level_filter", sampler.level_filter, Filter{});
  read("address", sampler.address, Address{});
  read("address_y", sampler.address_y, Address{});
  read("address_z", sampler.address_z, Address{});
  read("border", sampler.border, Border{});
  read("compare", sampler.compare, DepthTest{});
  if (const Node* level = node.find("min_level"))
    sampler.min_level = static_cast<float>(non_negative(*level, "'min_level'"));
  if (const Node* level = node.find("max_level"))
    sampler.max_level = static_cast<float>(non_negative(*level, "'max_level'"));
  return sampler;
}

void TomlData::read_shape(const Node& node, const Array& file, Storage& image) {
  if (const Node* cube = node.find("cube")) image.cube = cube->flag("'cube'");
  if (const Node* layers = node.find("layers")) {
    image.layers = static_cast<std::uint32_t>(size(*layers, "'layers'", UINT32_MAX));
    if (image.layers == 0) layers->place.fail("'layers' must be at least 1");
  }
  if (const Node* levels = node.find("levels")) {
    const auto* word = levels->as<std::string>();
    image.levels = word != nullptr && *word == "all"
                       ? all_levels
                       : static_cast<std::uint32_t>(size(*levels, "'levels'", 32));
  }
  if (node.find("file") != nullptr && node.find("size") == nullptr) {
    if (!image.extent) image.extent = extent_of(file.shape, image, node.find("file")->place);
  } else {
    const Node& given = node.require("size", fmt::format("image '{}'", image.name));
    std::vector<std::uint32_t> sides;
    for (const Node& side : given.items())
      sides.push_back(static_cast<std::uint32_t>(size(side, "'size'", UINT32_MAX)));
    if (sides.empty() || sides.size() > 3 || std::ranges::count(sides, 0) != 0)
      given.place.fail("'size' must be [w], [w, h] or [w, h, d], with no side of 0");
    image.extent = make_extent(sides);
  }
  try {
    image.levels =
        support::ImageShape::of(*image.format, *image.extent, image.image().options(image.name))
            .levels;
  } catch (const Error& error) {
    node.place.rethrow(error);
  }
  // Level 0 comes first, since its size could wrap.
  check_size(static_cast<long double>(image.extent->width) * image.extent->height *
                 image.extent->depth * image.image().slices() * describe(*image.format).channels,
             image, node.place);
  image.count = image.image().size() / size_of(image.scalar);
  check_size(image.count, image, node.place);
}

void TomlData::read_image(const Node::Entry& entry) {
  const Node& node = entry.node;
  const std::string what = fmt::format("image '{}'", entry.key);
  node.allow(what, with_sampler_keys({"format", "size", "levels", "layers", "cube", "values",
                                      "file", "fill", "random"}));
  const std::string_view source = node.one_of({"values", "file", "fill", "random"});
  std::optional<Format> format;
  if (const Node* given = node.find("format")) format = read_format(*given);
  std::optional<Array> file;
  std::optional<support::ImageShape> stated;
  if (source == "file") file = load(*node.find("file"), format, stated);
  format = stated ? stated->format : read_format(node.require("format", what));
  Storage image{
      .name = entry.key, .line = entry.line, .scalar = describe(*format).stored, .format = format};
  if (stated) {
    image.extent = stated->extent;
    image.levels = stated->levels;
    image.layers = stated->layers;
    image.cube = stated->cube;
  }
  read_shape(node, file ? *file : Array{}, image);
  if (stated && first_levels(image, file->count()).image() != *stated) {
    node.place.fail(fmt::format("the file holds a {}, but '{}' is a {}", to_text(*stated),
                                image.name, to_text(image.image())));
  }
  if (source == "file" || source == "values") {
    const std::uint64_t count =
        file                ? file->count()
        : image.levels == 1 ? image.count
                            : numbers(*node.find("values"), image.scalar, "'values'").size() /
                                  size_of(image.scalar);
    Bytes bytes = all_values(node, std::move(file), first_levels(image, count));
    bytes.resize(image.size_bytes());
    image.contents = Pattern{std::move(bytes)};
  } else {
    read_contents(node, image, what);
  }
  samplers_[entry.key] = read_sampler(node);
  test_.storage.push_back(std::move(image));
}

Range TomlData::image_range(const Node& node) {
  Range range{.storage = storage(node.find("image")->text("'image'"), node.place)};
  const Storage& image = test_.storage[range.storage];
  if (!image.extent) node.place.fail(fmt::format("'{}' is a buffer, not an image", image.name));
  const auto read = [&](const char* key, std::uint32_t count) -> std::optional<std::uint32_t> {
    const Node* given = node.find(key);
    if (given == nullptr) return std::nullopt;
    const std::uint64_t index = whole(*given, fmt::format("'{}'", key));
    if (index >= count) {
      given->place.fail(fmt::format("'{}' has no {} {}: it is a {}", image.name, key, index,
                                    to_text(image.image())));
    }
    return index;
  };
  range.level = read("level", image.levels);
  range.layer = read("layer", std::max(image.layers, 1U));
  range.face = read("face", image.cube ? support::cube_faces : 0);
  return range;
}

}  // namespace crosskern::conformance
