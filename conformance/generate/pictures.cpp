// Images of colours and depths, with random samplers. What is read from them is left to the
// reference. No coordinate, layer, level or depth lies where a device may go either way.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "conformance/generate/generator.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::generate {
namespace {

// Makes whole numbers point to any face, and across its edges. It stays away from the corners,
// where Vulkan leaves the filter open.
constexpr const char* direction_function = R"(vec3 direction(vec3 v) {
int face = int(v.x) + 8;
vec3 d = vec3(face % 2 == 0 ? 1.0 : -1.0, v.y * 0.1 + 0.07, v.z < 0.0 ? -0.25 : 0.25);
if (abs(v.z) > 4.0) d = d.xzy;
return face % 3 == 0 ? d : face % 3 == 1 ? d.yzx : d.zxy;
}
)";

std::vector<std::string> any_sampler(Random& random, bool may_blend, bool compares) {
  std::vector<std::string> keys;
  const auto maybe = [&](unsigned chance, const char* key, std::initializer_list<const char*> of) {
    if (random.percent(chance)) keys.push_back(fmt::format("{} = \"{}\"", key, random.pick(of)));
  };
  if (may_blend) {
    maybe(60, "filter", {"linear"});
    maybe(30, "min_filter", {"nearest", "linear"});
    maybe(50, "level_filter", {"linear"});
  }
  const auto addresses = {"clamp_to_edge", "clamp_to_border", "repeat", "mirrored_repeat"};
  maybe(100, "address", addresses);
  maybe(30, "address_y", addresses);
  maybe(30, "address_z", addresses);
  maybe(70, "border", {"opaque_black", "opaque_white"});
  if (random.percent(25)) keys.push_back(fmt::format("min_level = {}", random.pick({0.25, 1.0})));
  if (random.percent(25)) keys.push_back(fmt::format("max_level = {}", random.pick({1.0, 1.25})));
  maybe(
      compares ? 100 : 0, "compare",
      {"never", "less", "equal", "less_equal", "greater", "not_equal", "greater_equal", "always"});
  return keys;
}

// Tests are against sixteenths. Only floats can equal those on every device.
std::string any_depths(Random& random, unsigned count, bool are_floats) {
  std::vector<std::string> items;
  while (items.size() < count) {
    const unsigned sixteenths = random.below(16);
    items.push_back(are_floats ? fmt::to_string(sixteenths / 16.0)
                               : fmt::to_string(sixteenths * 4096 + 2048));
  }
  return "values = " + support::toml::list(items) + "\n";
}

}  // namespace

void Generator::add_picture() {
  const std::string format = random_.pick(
      {"rgba8", "rgba8_srgb", "rgba8_srgb", "rgba16f", "rgba8_snorm", "depth16", "depth32f"});
  const bool is_depth = format.starts_with("depth");
  const std::string name = fresh_name("t");
  Picture picture{name, ImageShape::any(random_, is_depth ? 2 : random_.pick({1U, 2U, 2U, 3U}))};
  picture.compares = is_depth && random_.percent(75);
  ImageShape& shape = picture.shape;
  if (shape.shows_cube() && shape.size[0] >> (shape.levels - 1) == 1) {
    shape.size.assign(2, shape.size[0] * 2);  // Each point of a single texel is near a corner.
  }

  const std::vector<std::string> sampler =
      any_sampler(random_, !is_depth || picture.compares, picture.compares);
  const std::string table = fmt::format("{}\n", fmt::join(sampler, "\n"));
  const char* shadow = picture.compares ? "Shadow" : "";
  const std::string type = "sampler" + shape.suffix() + shadow;
  const bool is_separate = random_.percent(25);
  Resource image{name, name,
                 fmt::format("[images.{}]\nformat = \"{}\"\n{}", name, format, shape.keys())};
  image.declaration += is_depth ? any_depths(random_, shape.texels(), format == "depth32f")
                                : fmt::format("random = {{ seed = {} }}\n", random_.below(1000));
  image.view = shape.view();
  declarations_ += fmt::format("layout(binding = {}) uniform {} {};\n", bindings_++,
                               is_separate ? "texture" + shape.suffix() : type, name);
  if (is_separate) {
    const std::string own = fresh_name("t");
    declarations_ +=
        fmt::format("layout(binding = {}) uniform sampler{} {};\n", bindings_++, shadow, own);
    resources_.push_back({own, own, fmt::format("[samplers.{}]\n{}", own, table)});
    picture.text = fmt::format("{}({}, {})", type, name, own);
  } else if (random_.percent(50)) {
    image.declaration += table;
  } else {
    image.view.insert(image.view.end(), sampler.begin(), sampler.end());
  }
  resources_.push_back(std::move(image));
  pictures_.push_back(std::move(picture));
}

/// A vec4 of numbers from -1 to 1.
std::string Generator::picture_read() {
  spend(25);
  const Picture& picture = random_.pick(pictures_);
  const ImageShape& shape = picture.shape;
  const bool is_cube = shape.shows_cube();
  const auto dimensions = static_cast<unsigned>(shape.size.size());
  const auto whole = [&](unsigned count) { return pure(types_.plain(f32, count), 1).text; };
  unsigned count = is_cube ? 3 : dimensions;
  std::string at = whole(count);
  if (is_cube) {
    if (declared_helpers_.insert("direction").second) helpers_ += direction_function;
    at = "direction(" + at + ")";
  } else {
    at = fmt::format("{}({} * 0.25 + 0.61)", random_.percent(50) ? "fract" : "", at);
  }
  const auto append = [&](const std::string& more) {
    at = fmt::format("vec{}({}, {})", ++count, at, more);
  };
  if (shape.shows_array()) append(whole(1) + " * 0.25 + 1.125");
  const std::string depth = picture.compares ? whole(1) + " * 0.0625 + 0.5" : "";

  const auto call = [&](const char* function, const std::string& more) {
    return fmt::format("vec4({}({}, {}{}))", function, picture.text, at,
                       more.empty() ? "" : ", " + more);
  };
  if (dimensions == 2 && random_.percent(20))
    return call("textureGather", picture.compares ? depth : fmt::to_string(random_.below(4)));
  if (picture.compares) {
    if (count == 4) return call("texture", depth);
    append(depth);
    if (count == 4) return call("texture", "");  // GLSL gives these no level.
  } else if (!is_cube && random_.percent(15)) {
    const std::string along_x = whole(dimensions);
    return call("textureGrad", fmt::format("{} * 0.11, {} * 0.11", along_x, whole(dimensions)));
  }
  const std::string level = whole(1) + " * 0.25 + 0.875";
  if (is_cube || random_.percent(75)) return call("textureLod", level);
  Cells offset;
  while (offset.size() < dimensions) offset.push_back(Cell{random_.below(5)} - 2);
  return call("textureLodOffset",
              level + ", " + glsl_literal(*types_.plain(i32, dimensions), offset));
}

Statement Generator::picture_statement() {
  return {leave_to_reference(*types_.plain(f32, 4), picture_read(), false)};
}

}  // namespace crosskern::conformance::generate
