#include "conformance/import/piglit/piglit_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "conformance/case/toml/expression.hpp"
#include "support/blocks.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::string_view default_block = "gl_DefaultUniformBlock";
constexpr std::string_view counter_block = "gl_AtomicCounterBlock_";

/// The part of `member` that a path such as ".lights[2].colour" leads to, if it has one.
const Member* descend(const Member& member, std::string_view path) {
  if (path.empty()) return &member;
  const std::string_view step = path.substr(0, path.find_first_of(".[", 1));
  for (const Member& part : member.members) {
    const bool named = member.shape == Member::Shape::structure;
    if (named ? step[0] == '.' && step.substr(1) == part.name : step[0] == '[')
      return descend(part, path.substr(step.size()));
  }
  return nullptr;
}

/// The N of `layout(location = N) uniform ... name`, which reflection does not keep.
std::optional<std::uint32_t> declared_location(const std::vector<Source>& units,
                                               std::string_view name) {
  for (const Source& unit : units) {
    for (Lines lines(unit.text, unit.name); auto words = lines.next(" \t(),=;[]");) {
      std::optional<std::uint32_t> location;
      while (!words->done()) {
        if (words->take("location") && words->at_number()) {
          location = words->u32("a location");
        } else if (!words->done() && words->word("") == name && location) {
          return location;
        }
      }
    }
  }
  return std::nullopt;
}

std::vector<double> read_colour(Words& words) {
  return {words.real("red"), words.real("green"), words.real("blue"), words.real("alpha")};
}

template <class Colour>
Storage paint(Format format, Extent extent, const Place& place, Colour colour_at) {
  const FormatInfo& info = describe(format);
  const std::uint64_t size = checked_size(
      static_cast<long double>(extent.width) * extent.height * extent.depth * info.size, place);
  if (size == 0) place.fail("a texture's side cannot be 0");
  Storage image{.line = place.line,
                .scalar = info.stored,
                .count = size / size_of(info.stored),
                .format = format,
                .extent = extent};
  if constexpr (!std::is_null_pointer_v<Colour>) {
    Bytes& bytes = image.contents.emplace<Pattern>().bytes;
    for (std::uint32_t y = 0; y < extent.height; ++y) {
      for (std::uint32_t x = 0; x < extent.width; ++x) {
        const Bytes texel = encode_texel(format, colour_at(x, y), place);
        bytes.insert(bytes.end(), texel.begin(), texel.end());
      }
    }
  }
  return image;
}

}  // namespace

Format read_gl_format(Words& words) {
  const std::string_view given = words.word("a format");
  std::string name(given.substr(given.starts_with("GL_") ? 3 : 0));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto format = parse_format(name == "rgba" ? "rgba8" : name);
  if (!format) words.place().unsupported(fmt::format("the format {:.40} is not supported", given));
  return *format;
}

Bytes encode_texel(Format format, const std::vector<double>& colour, const Place& place) {
  const FormatInfo& info = describe(format);
  if (is_packed(format))
    place.unsupported(fmt::format("colours in {} are not supported", info.name));
  const double unit = unit_of(format);
  Bytes texel(info.size);
  for (std::size_t c = 0; c < info.channels; ++c) {
    double number = colour[c];
    if (unit != 1)
      number = std::round(std::clamp(number, is_signed(info.stored) ? -1.0 : 0.0, 1.0) * unit);
    if (!support::store_number(number, info.stored, &texel[c * size_of(info.stored)])) {
      place.fail(fmt::format("{} cannot hold {}", info.name, number));
    }
  }
  return texel;
}

std::pair<std::uint32_t, Storage> read_piglit_texture(Words& words) {
  const Place& place = words.place();
  using Colour = std::vector<double>;
  if (words.take("rgbw") && words.at_number()) {
    const std::uint32_t unit = words.u32("a unit");
    const Extent extent{words.u32("a width"), words.u32("a height")};
    const Format format = words.done() ? Format::rgba8 : read_gl_format(words);
    return {unit, paint(format, extent, place, [&](std::uint32_t x, std::uint32_t y) {
              const bool right = x >= extent.width / 2;
              if (y < extent.height / 2) return right ? Colour{0, 1, 0, 1} : Colour{1, 0, 0, 1};
              return right ? Colour{1, 1, 1, 1} : Colour{0, 0, 1, 1};
            })};
  }
  if (words.take("checkerboard")) {
    const std::uint32_t unit = words.u32("a unit");
    if (words.u32("a level") != 0) place.unsupported("a checkerboard can be only level 0");
    const Extent extent{words.u32("a width"), words.u32("a height")};
    const Colour even = read_colour(words);
    const Colour odd = read_colour(words);
    return {unit, paint(Format::rgba8, extent, place, [&](std::uint32_t x, std::uint32_t y) {
              const std::uint32_t square =
                  x / std::max(extent.width / 2, 1U) + y / std::max(extent.height / 2, 1U);
              return square % 2 == 0 ? even : odd;
            })};
  }
  if (words.take("integer")) {
    const std::uint32_t unit = words.u32("a unit");
    const Extent extent{words.u32("a width"), words.u32("a height")};
    const double b = words.real("b");
    const double a = words.real("a");
    const Format format = read_gl_format(words);
    return {unit, paint(format, extent, place, [&](double x, double y) {
              const std::uint32_t channels = describe(format).channels;
              if (channels == 1) return Colour{x + y * b + a};
              return channels == 2 ? Colour{x + b, y + a} : Colour{x, y, b, a};
            })};
  }
  if (words.take("storage")) {
    const std::uint32_t unit = words.u32("a unit");
    const std::string_view target = words.word("a target");
    if (std::ranges::count(std::array<std::string_view, 7>{"1D", "2D", "3D", "1DArray", "2DArray",
                                                           "Cube", "CubeArray"},
                           target) == 0)
      words.unknown();
    const Format format = read_gl_format(words);
    const std::uint32_t levels = words.u32("levels");
    Extent extent{words.u32("a width")};
    if (!target.starts_with("1D")) extent = {extent.width, words.u32("a height")};
    if (target == "3D") extent = {extent.width, extent.height, words.u32("a depth")};
    Storage image = paint(format, extent, place, nullptr);
    image.cube = target.starts_with("Cube");
    if (target.ends_with("Array"))
      image.layers = words.u32("layers") / (image.cube ? support::cube_faces : 1);
    image.count =
        checked_size(static_cast<long double>(image.size_bytes()) * image.image().slices(), place) /
        size_of(image.scalar);
    add_levels(image, levels, place);
    return {unit, std::move(image)};
  }
  if (words.take("miptree")) {
    const std::uint32_t unit = words.u32("a unit");
    while (!words.done()) words.u32("a side");  // The runner reads no size.
    Storage image = paint(Format::rgba8, {8, 8}, place, nullptr);
    Bytes& bytes = image.contents.emplace<Pattern>().bytes;
    std::uint32_t side = 8;
    for (const Colour& colour : {Colour{1, 0, 0, 1}, {0, 1, 0, 1}, {0, 0, 1, 1}, {1, 1, 1, 1}}) {
      const Bytes level = generate(Pattern{encode_texel(Format::rgba8, colour, place)}, Scalar::u8,
                                   std::uint64_t{4} * side * side);
      bytes.insert(bytes.end(), level.begin(), level.end());
      side /= 2;
    }
    image.levels = 4;
    image.count = bytes.size();
    return {unit, std::move(image)};
  }
  words.unknown();
}

std::string read_piglit_requirements(const Section& section, const std::vector<Source>& units,
                                     Case& test, bool& spirv_only) {
  using Limit = std::uint32_t Limits::*;
  static const std::map<std::string_view, Limit> limits{
      {"GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS", &Limits::group_invocations},
      {"GL_MAX_COMPUTE_SHARED_MEMORY_SIZE", &Limits::shared_memory},
      {"GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS", &Limits::storage_buffers},
      {"GL_MAX_COMPUTE_UNIFORM_BLOCKS", &Limits::uniform_buffers},
      {"GL_MAX_COMPUTE_IMAGE_UNIFORMS", &Limits::storage_images},
      {"GL_MAX_COMPUTE_TEXTURE_IMAGE_UNITS", &Limits::sampled_images}};
  // Part of OpenGL 4.6, which both backends stand in for.
  static const std::vector<std::string_view> core{"GL_ARB_arrays_of_arrays",
                                                  "GL_ARB_compute_shader",
                                                  "GL_ARB_enhanced_layouts",
                                                  "GL_ARB_explicit_uniform_location",
                                                  "GL_ARB_framebuffer_object",
                                                  "GL_ARB_gl_spirv",
                                                  "GL_ARB_gpu_shader5",
                                                  "GL_ARB_gpu_shader_fp64",
                                                  "GL_ARB_shader_atomic_counter_ops",
                                                  "GL_ARB_shader_atomic_counters",
                                                  "GL_ARB_shader_group_vote",
                                                  "GL_ARB_shader_image_load_store",
                                                  "GL_ARB_shader_image_size",
                                                  "GL_ARB_shader_storage_buffer_object",
                                                  "GL_ARB_shading_language_420pack",
                                                  "GL_ARB_texture_storage",
                                                  "GL_ARB_uniform_buffer_object"};

  std::string version;
  for (Lines lines = section.lines(); auto words = lines.next();) {
    Requirement requirement{.line = words->place().line, .text = words->text()};
    if (words->take("GLSL")) {
      const bool es = words->take("ES");
      words->expect(">=");
      version = fmt::format("#version {:.0f}{}\n", words->real("a version") * 100, es ? " es" : "");
    } else if (words->take("GL")) {
      while (words->take("ES") || words->take("CORE") || words->take("COMPAT")) continue;
      if (!words->take(">=")) words->unknown();
      words->real("a version");
    } else if (words->take("SPIRV ONLY")) {
      spirv_only = true;
    } else if (words->take("SPIRV YES") || words->take("SPIRV NO")) {
      spirv_only = false;
    } else if (words->take("SIZE")) {  // Of the window, which only refused commands could read.
      words->u32("a width");
      words->u32("a height");
    } else if (words->take("INT") || words->peek().starts_with("GL_MAX_")) {
      const auto limit = limits.find(words->word("a limit"));
      if (limit == limits.end() || !words->take(">=")) words->unknown();
      requirement.met = [member = limit->second, least = words->u32("a number")](
                            const DeviceInfo& device) { return device.limits.*member >= least; };
    } else if (words->peek().starts_with("GL_")) {
      // Where a shader asks for the extension, the compiler and kernel creation decide.
      const std::string name(words->word(""));
      const auto asks = [&](const Source& unit) {
        return unit.text.find(name) != std::string::npos;
      };
      if (std::ranges::count(core, name) == 0 && std::ranges::none_of(units, asks)) {
        requirement.met = [name](const DeviceInfo& device) {
          return device.extensions.contains(name);
        };
      }
    } else {
      words->place().unsupported(
          fmt::format("the requirement '{}' is not supported", words->text()));
    }
    words->finish();
    if (requirement.met) test.requirements.push_back(std::move(requirement));
  }
  return version;
}

PiglitState::PiglitState(Interface interface, const std::vector<Source>& units)
    : interface_(std::move(interface)) {
  for (const Resource& resource : interface_.resources) {
    if (resource.kind != ResourceKind::uniform_buffer) continue;
    for (const Member& member : resource.block.members) {
      const bool loose = resource.name == default_block;
      const std::string path =
          loose ? member.name : fmt::format("{}.{}", resource.name, member.name);
      if (auto location = loose ? declared_location(units, member.name) : std::nullopt) {
        number_locations(member, path, *location);
      }
      if (member.initializer || !member.used || !resource.used) continue;
      const std::uint64_t count = support::count_numbers(member);
      checked_size(static_cast<long double>(count) * sizeof(Value),
                   {units[0].name, units[0].first_line});
      set(path, member.shape == Member::Shape::scalar ? Value(0) : Value(Value::List(count, 0)));
    }
  }
}

void PiglitState::number_locations(const Member& member, const std::string& path,
                                   std::uint32_t& location) {
  if (member.shape == Member::Shape::array) {
    for (std::uint32_t i = 0; i < member.count && location < 65536; ++i) {
      number_locations(member.members[0], fmt::format("{}[{}]", path, i), location);
    }
  } else if (member.shape == Member::Shape::structure) {
    for (const Member& part : member.members) {
      number_locations(part, fmt::format("{}.{}", path, part.name), location);
    }
  } else {
    locations_[std::to_string(location++)] = path;
  }
}

void PiglitState::set(const std::string& path, Value value) {
  std::erase_if(uniforms_, [&](const auto& uniform) { return uniform.first == path; });
  uniforms_.emplace_back(path, std::move(value));
}

const Member* PiglitState::find_uniform(const std::string& path) const {
  for (const Resource& resource : interface_.resources) {
    if (resource.kind != ResourceKind::uniform_buffer) continue;
    if (const Member* member = descend(resource.block, "." + path)) return member;
    std::vector<std::string> names = resource.aliases;
    names.push_back(resource.name);
    for (const std::string& name : names) {
      if (path.starts_with(name + ".")) return descend(resource.block, path.substr(name.size()));
    }
  }
  return nullptr;
}

void PiglitState::set_uniform(Words& words) {
  const auto type = parse_glsl_type(words.word("a type"));
  if (!type) words.unknown();
  const bool by_location = words.at_number();
  std::string path(words.word("a name"));
  if (by_location) {
    if (!locations_.contains(path))
      words.place().unsupported("no plain uniform states location " + path);
    path = locations_[path];
  }
  const std::string name = path.substr(0, path.find('['));
  for (const Resource& resource : interface_.resources) {
    if (resource.name != name || resource.kind == ResourceKind::uniform_buffer ||
        resource.kind == ResourceKind::storage_buffer) {
      continue;
    }
    units_[path == name ? name + "[0]" : path] = words.u32("a unit");
    return;
  }
  const Member* member = find_uniform(path);
  if (member == nullptr)
    words.place().fail(fmt::format("the shader has no uniform '{:.60}'", path));
  // To OpenGL, an array's name is its first element's.
  for (; member->shape == Member::Shape::array; member = member->members.data()) path += "[0]";
  Value::List numbers;
  for (std::uint32_t i = 0; i < type->numbers(); ++i) {
    Bytes stored;
    words.number(type->scalar, Words::Hex::bits, stored);
    // A bool is reflected as a u32, and nothing else of that type takes a float or a negative int.
    const double real = support::load_double(type->scalar, stored.data());
    const bool truth = member->scalar == Scalar::u32 && (is_float(type->scalar) || real < 0);
    numbers.push_back(truth ? Value(real != 0) : support::load_number(type->scalar, stored.data()));
  }
  set(path, numbers.size() == 1 ? numbers[0] : Value(numbers));
}

Bound PiglitState::bound(const Resource& resource, std::uint32_t element,
                         const Place& place) const {
  std::uint32_t unit = resource.binding ? *resource.binding + element : 0;
  const auto chosen = units_.find(fmt::format("{}[{}]", resource.name, element));
  if (chosen != units_.end()) unit = chosen->second;
  const auto at = [&](const auto& table) {
    if (!table.contains(unit)) {
      place.unsupported(fmt::format("the script binds nothing to {} '{}' at {}",
                                    name(resource.kind), resource.name, unit));
    }
    return table.at(unit);
  };
  if (resource.name.starts_with(counter_block)) {
    unit = Words({std::string_view(resource.name).substr(counter_block.size())}, place)
               .u32("a binding");
    return {.range = Range{at(counter_buffers)}};
  }
  switch (resource.kind) {
    case ResourceKind::storage_buffer: return {.range = Range{at(storage_buffers)}};
    case ResourceKind::storage_image: return {.range = Range{at(images)}};
    case ResourceKind::sampled_image:
      return {.range = Range{at(textures).storage}, .sampler = at(textures).sampler};
    default:
      place.unsupported(
          fmt::format("a script cannot set {} '{}'", name(resource.kind), resource.name));
  }
}

Dispatch PiglitState::dispatch(const Place& place) const {
  Dispatch dispatch{.params = uniforms_};
  for (const Resource& resource : interface_.resources) {
    if (!resource.used) continue;
    if (resource.kind == ResourceKind::uniform_buffer) {
      if (resource.count == 1) continue;
      place.unsupported(fmt::format("a script cannot set the array of blocks '{}'", resource.name));
    }
    Bind& bind = dispatch.binds.emplace_back(Bind{.name = resource.name});
    for (std::uint32_t i = 0; i < resource.count; ++i)
      bind.elements.push_back(bound(resource, i, place));
  }
  return dispatch;
}

}  // namespace crosskern::conformance
