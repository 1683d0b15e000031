// Images of integers, which the tree reads and writes.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/generate/generator.hpp"
#include "support/toml_text.hpp"

namespace crosskern::conformance::generate {
namespace {

/// The texels that each invocation has in the image that is written.
constexpr unsigned own_texels = 2;

std::string values_of(const Cells& cells) {
  std::vector<std::string> items;
  for (const Cell cell : cells) items.push_back(std::to_string(cell));
  return "values = " + support::toml::list(items) + "\n";
}

/// Any shape whose view has that many texels in its first level, and which has not far more in all.
ImageShape shape_with(Random& random, unsigned texels) {
  for (;;) {
    ImageShape shape = ImageShape::any(random, random.between(1, 3));
    while (product_of(shape.sides(0)) < texels) {
      for (unsigned& side : shape.size) ++side;
    }
    if (shape.texels() <= 4 * texels + 200) return shape;
  }
}

/// The number of a texel within its level. Each coordinate wraps at its side.
Cell number_of(const Cells& at, const std::vector<unsigned>& sides) {
  Cell texel = 0;
  for (std::size_t i = sides.size(); i-- != 0;) texel = texel * sides[i] + at[i] % sides[i];
  return texel;
}

}  // namespace

void Generator::add_images() {
  for (const bool is_written : {false, true}) {
    Image& image = is_written ? written_image_ : read_image_;
    const Number number = random_.pick({i32, u32});
    image.name = fresh_name("t");
    image.stored = {number.kind, random_.pick({8U, 16U, 32U, 32U})};
    image.channels = image.stored.bits == 32 && random_.percent(60) ? 1 : 4;
    image.is_sampled = !is_written && random_.percent(50);
    image.shape = shape_with(random_, is_written ? invocations() * own_texels : 1);
    // GLSL fetches from no cube.
    if (image.is_sampled) image.shape.has_faces_as_layers = image.shape.is_cube;
    const Type* type =
        types_.array(types_.plain(image.stored), image.channels * image.shape.texels());
    image.texels = new_variable(type, image.name, Place::memory, false).variable;
    machine_[image.texels] = random_cells(*type);

    const char* sign = number == i32 ? "i" : "u";
    const std::string format = fmt::format("{}{}{}", image.channels == 1 ? "r" : "rgba",
                                           image.stored.bits, number == i32 ? "i" : "ui");
    declarations_ += fmt::format(
        "layout(binding = {}{}) uniform {}{}{}{} {};\n", bindings_++,
        image.is_sampled ? "" : ", " + format, is_written || image.is_sampled ? "" : "readonly ",
        sign, image.is_sampled ? "sampler" : "image", image.shape.suffix(), image.name);
    Resource resource{image.name, image.name,
                      fmt::format("[images.{}]\nformat = \"{}\"\n{}{}", image.name, format,
                                  image.shape.keys(), values_of(machine_[image.texels]))};
    resource.view = image.shape.view();
    if (is_written)
      resource.expectation = [texels = image.texels](Machine& machine) {
        return values_of(machine[texels]);
      };
    resources_.push_back(std::move(resource));
  }
}

/// The value is the texel's number in the whole image.
Expression Generator::coordinates(const Image& image, unsigned level, unsigned depth) {
  const Restore barred(barred_);
  const std::vector<unsigned> sides = image.shape.sides(level);
  const Cell first = image.shape.first_texel(level);
  const std::string type = types_.plain(i32, static_cast<unsigned>(sides.size()))->name;
  std::vector<std::string> parts;
  if (&image == &written_image_) {
    unsigned stride = 1;
    for (const unsigned side : sides)
      parts.push_back(fmt::format("n / {}u % {}u", std::exchange(stride, stride * side), side));
    if (declared_helpers_.insert("own_texel").second) {
      helpers_ += fmt::format("{0} own_texel(uint n) {{ n += id * {1}u; return {0}({2}); }}\n",
                              type, own_texels, fmt::join(parts, ", "));
    }
    return combine(types_.plain(u32), "own_texel(uint($1))",
                   {global_id(), unordered([&] { return index_below(own_texels, depth); })},
                   [=](const std::vector<Cells>& at) {
                     return Cells{first + at[0][0] * own_texels + at[1][0]};
                   });
  }
  std::vector<Expression> axes;
  for (const unsigned side : sides) {
    parts.push_back(fmt::format("${}", axes.size()));
    axes.push_back(unordered([&] { return index_below(side, depth); }));
  }
  return combine(types_.plain(u32), fmt::format("{}({})", type, fmt::join(parts, ", ")),
                 std::move(axes), [=](const std::vector<Cells>& axis_values) {
                   Cells at;
                   for (const Cells& each : axis_values) at.push_back(each[0]);
                   return Cells{first + number_of(at, sides)};
                 });
}

/// The text reads a texel, and the value is its number in the whole image.
Expression Generator::texel_of(const Image& image, unsigned depth) {
  const ImageShape& shape = image.shape;
  if (!image.is_sampled || random_.percent(50)) {
    const unsigned level = image.is_sampled ? random_.below(shape.shown_levels()) : 0;
    Expression at = coordinates(image, level, depth);
    at.text = image.is_sampled ? fmt::format("texelFetch({}, {}, {})", image.name, at.text, level)
                               : fmt::format("imageLoad({}, {})", image.name, at.text);
    return at;
  }
  spend(15);
  const auto axes = static_cast<unsigned>(shape.sides(0).size());
  const Type* position = types_.plain(u32, axes);
  if (declared_helpers_.insert("fetch").second) {
    helpers_ += fmt::format(
        "{0} fetch({1} at, uint n) {{\nint level = int(n % uint(textureQueryLevels({2})));\n"
        "return texelFetch({2}, {3}(at % {1}(textureSize({2}, level))), level);\n}}\n",
        types_.plain({image.stored.kind, 32}, 4)->name, position->name, image.name,
        types_.plain(i32, axes)->name);
  }
  return combine(
      types_.plain(u32), "fetch($0, $1)", operands({position, types_.plain(u32)}, depth),
      [shape](const std::vector<Cells>& values) {
        const auto level = static_cast<unsigned>(values[1][0] % shape.shown_levels());
        return Cells{shape.first_texel(level) + number_of(values[0], shape.sides(level))};
      });
}

Expression Generator::image_size(const Image& image, unsigned count, unsigned depth) {
  const ImageShape& shape = image.shape;
  const bool has_layers = shape.shows_array();
  std::vector<unsigned> picked;
  std::string swizzle;
  while (picked.size() < count) {
    picked.push_back(random_.below(shape.size.size() + (has_layers ? 1 : 0)));
    swizzle += "xyz"[picked.back()];
  }
  std::vector<Expression> level;
  if (image.is_sampled) level.push_back(index_below(shape.shown_levels(), depth));
  const std::string pattern = image.is_sampled
                                  ? fmt::format("textureSize({}, int($0)).{}", image.name, swizzle)
                                  : fmt::format("imageSize({}).{}", image.name, swizzle);
  return combine(types_.plain(i32, count), pattern, std::move(level),
                 [=](const std::vector<Cells>& values) {
                   std::vector<unsigned> sides =
                       shape.sides(values.empty() ? 0 : static_cast<unsigned>(values[0][0]));
                   if (shape.shows_cube()) sides.back() /= 6;
                   Cells cells;
                   for (const unsigned axis : picked) cells.push_back(sides[axis]);
                   return cells;
                 });
}

Expression Generator::image_read(unsigned channels, unsigned depth) {
  const bool is_own = !barred_.writes[written_image_.texels.id] && random_.percent(40);
  const Image& image = is_own ? written_image_ : read_image_;
  spend(15);
  if (random_.percent(15)) return image_size(image, channels, depth / 2);
  seen_.reads.set(image.texels.id);
  const Restore barred(barred_);
  barred_.reads.set(image.texels.id);
  Expression at = texel_of(image, depth / 2);
  std::string text = at.text + ".";
  std::vector<unsigned> picked;
  while (picked.size() < channels) {
    picked.push_back(random_.below(random_.percent(80) ? image.channels : 4));
    text += "xyzw"[picked.back()];
  }
  return {types_.plain({image.stored.kind, 32}, channels), text,
          [image, picked, at = std::move(at.evaluate)](Machine& machine) {
            const auto first = static_cast<std::size_t>(at(machine)[0]) * image.channels;
            Cells cells;
            for (const unsigned i : picked)
              cells.push_back(i < image.channels ? machine[image.texels][first + i] : Cell{i == 3});
            return cells;
          }};
}

Statement Generator::image_write() {
  const Image& image = written_image_;
  const Number number{image.stored.kind, 32};
  const bool is_atomic = image.channels == 1 && random_.percent(40);
  spend(15);
  const Restore barred(barred_);
  seen_.writes.set(image.texels.id);
  barred_.reads.set(image.texels.id);
  const Expression at = unordered([&] { return coordinates(image, 0, 1); });
  Expression value = expression(types_.plain(number, is_atomic ? 1 : 4), 2);
  // A number that the format cannot hold would be undefined.
  if (const unsigned spare = 32 - image.stored.bits; spare != 0) {
    value = componentwise(value.type, fmt::format("($0 >> {})", spare), {value},
                          [=](Cell a, Cell, Cell) { return a >> spare; });
  }
  Expression write{value.type,
                   fmt::format("image{}({}, {}, {})", is_atomic ? "AtomicAdd" : "Store", image.name,
                               at.text, value.text),
                   [=](Machine& machine) {
                     const auto first =
                         static_cast<std::size_t>(at.evaluate(machine)[0]) * image.channels;
                     const Cells cells = value.evaluate(machine);
                     Cell* texel = &machine[image.texels][first];
                     const Cell before = *texel;
                     std::copy_n(cells.begin(), image.channels, texel);
                     if (is_atomic)
                       *texel = number.wrap(static_cast<std::uint64_t>(before + cells[0]));
                     return Cells{before};
                   }};
  return is_atomic ? note(std::move(write)) : discarded(std::move(write));
}

}  // namespace crosskern::conformance::generate
