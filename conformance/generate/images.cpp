// Images of integers, which the tree reads and writes, and one picture for the reference.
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

}  // namespace

void Generator::add_images() {
  for (const bool is_written : {false, true}) {
    Image& image = is_written ? written_image_ : read_image_;
    const Number number = random_.pick({i32, u32});
    image.name = fresh_name("t");
    image.stored = {number.kind, random_.pick({8U, 16U, 32U, 32U})};
    image.channels = image.stored.bits == 32 && random_.percent(60) ? 1 : 4;
    image.is_sampled = !is_written && random_.percent(50);
    image.size = {invocations(), own_texels};
    if (!is_written) {
      image.size.resize(random_.between(1, 3));
      for (unsigned& side : image.size) side = random_.between(2, 3);
    }
    unsigned count = image.channels;
    for (const unsigned side : image.size) count *= side;
    const Type* type = types_.array(types_.plain(image.stored), count);
    image.texels = new_variable(type, image.name, Place::memory, false).variable;
    machine_[image.texels] = random_cells(*type);

    const char* sign = number == i32 ? "i" : "u";
    const std::string format = fmt::format("{}{}{}", image.channels == 1 ? "r" : "rgba",
                                           image.stored.bits, number == i32 ? "i" : "ui");
    declarations_ += fmt::format(
        "layout(binding = {}{}) uniform {}{}{}{}D {};\n", bindings_++,
        image.is_sampled ? "" : ", " + format, is_written || image.is_sampled ? "" : "readonly ",
        sign, image.is_sampled ? "sampler" : "image", image.size.size(), image.name);
    Resource resource{
        image.name, image.name,
        fmt::format("[images.{}]\nformat = \"{}\"\nsize = [{}]\n{}", image.name, format,
                    fmt::join(image.size, ", "), values_of(machine_[image.texels]))};
    if (is_written)
      resource.expectation = [texels = image.texels](Machine& machine) {
        return values_of(machine[texels]);
      };
    resources_.push_back(std::move(resource));
  }
  if (!features_.inexact) return;
  declarations_ += fmt::format("layout(binding = {}) uniform sampler2D picture;\n", bindings_++);
  const char* format = random_.pick({"rgba8", "rgba16f", "rgba8_snorm"});
  const char* address = random_.pick({"clamp_to_edge", "repeat", "mirrored_repeat"});
  resources_.push_back(
      {"picture", "picture",
       fmt::format("[images.picture]\nformat = \"{}\"\nsize = [4, 3]\nfilter = \"linear\"\n"
                   "address = \"{}\"\nrandom = {{ seed = {} }}\n",
                   format, address, random_.below(1000))});
}

/// The value is the texel's number in the image.
Expression Generator::coordinates(const Image& image, unsigned depth) {
  const Restore barred(barred_);
  std::vector<Expression> axes;
  for (const unsigned side : image.size) {
    const bool is_own = &image == &written_image_ && axes.empty();
    axes.push_back(is_own ? global_id() : unordered([&] { return index_below(side, depth); }));
  }
  const char* patterns[] = {"int($0)", "ivec2($0, $1)", "ivec3($0, $1, $2)"};
  const char* pattern = patterns[axes.size() - 1];
  return combine(types_.plain(u32), pattern, std::move(axes),
                 [size = image.size](const std::vector<Cells>& at) {
                   Cell texel = 0;
                   for (std::size_t i = size.size(); i-- != 0;) texel = texel * size[i] + at[i][0];
                   return Cells{texel};
                 });
}

Expression Generator::image_read(unsigned channels, unsigned depth) {
  const bool is_own = !barred_.writes[written_image_.texels.id] && random_.percent(50);
  const Image& image = is_own ? written_image_ : read_image_;
  seen_.reads.set(image.texels.id);
  spend(15);
  const Restore barred(barred_);
  barred_.reads.set(image.texels.id);
  Expression at = coordinates(image, depth / 2);
  std::string text = image.is_sampled ? fmt::format("texelFetch({}, {}, 0).", image.name, at.text)
                                      : fmt::format("imageLoad({}, {}).", image.name, at.text);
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
  const Expression at = unordered([&] { return coordinates(image, 1); });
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
