#include "conformance/session/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "conformance/case/data/ktx2.hpp"
#include "conformance/case/listing.hpp"
#include "conformance/judge/verify.hpp"
#include "support/npy.hpp"
#include "support/round.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::uint32_t thumbnail_side = 256;
constexpr std::size_t thumbnails_per_cell = 6;
constexpr std::size_t most_image_bytes = std::size_t{64} << 20U;
constexpr std::size_t room_for_failures = std::size_t{256} << 20U;
constexpr std::size_t room_for_passes = std::size_t{32} << 20U;

std::string base64(std::string_view bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const char*, 6, 8>>;
  std::string text(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  text.resize(support::round_up(text.size(), 4), '=');
  return text;
}

ImageValues texels_of(const Storage& image, std::span<const std::byte> stored, bool expected) {
  const support::ImageShape shape = image.image();
  const bool fits = stored.size() <= most_image_bytes;
  const Array plain = plain_numbers(shape.format, stored.first(fits ? stored.size() : 0));
  ImageValues texels{.image = image.name,
                     .expected = expected,
                     .format = std::string(name(shape.format)),
                     .scalar = std::string(name(plain.scalar)),
                     .channels = static_cast<std::uint32_t>(plain.shape[1]),
                     .white = is_packed(shape.format) && !holds_floats(shape.format)
                                  ? 1023
                                  : unit_of(shape.format),
                     .numbers = fits ? base64(deflated(plain.bytes)) : ""};
  for (std::uint32_t level = 0; level < shape.levels; ++level) {
    const Extent extent = shape.extent_of(level);
    texels.levels.push_back({extent.width, extent.height, extent.depth});
  }
  support::ImageShape first_level = shape;
  first_level.levels = 1;
  for (std::uint32_t slice = 0; slice < shape.slices(); ++slice)
    texels.slices.push_back(slice_name(first_level, {.first_slice = slice}));
  return texels;
}

}  // namespace

void TexelRoom::fit(Row& row) {
  const std::size_t room = row.status == Status::pass ? room_for_passes : room_for_failures;
  std::vector<std::string*> all;
  std::size_t size = 0;
  for (Cell& cell : row.cells) {
    for (Thumbnail& picture : cell.pictures) {
      if (!picture.texels) continue;
      all.push_back(&picture.texels->numbers);
      size += all.back()->size();
    }
  }
  if (used_ + size <= room) {
    used_ += size;
    return;
  }
  for (std::string* numbers : all) std::string().swap(*numbers);
}

void Outputs::claim_files(const std::string& column) const {
  if (!options_.out) return;
  const std::filesystem::path folder = file_name(column);
  for (const Storage& storage : test_.storage) {
    options_.out->claim(folder / (file_name(storage.name) + ".npy"));
    if (!storage.extent) continue;
    for (const char* ending : {".png", ".ktx2"})
      options_.out->claim(folder / (file_name(storage.name) + ending));
    if (!holds_floats(*storage.format)) continue;
    for (const char* ending : {".exr", ".hdr"})
      options_.out->claim(folder / (file_name(storage.name) + ending));
  }
}

Thumbnail* Outputs::add_picture(const Bitmap& bitmap, const std::filesystem::path& path,
                                std::string title, bool is_heat,
                                std::vector<Thumbnail>* pictures) const {
  if (options_.out) options_.out->write(path, encode_png(bitmap));
  if (!options_.pictures || pictures == nullptr || pictures->size() >= thumbnails_per_cell)
    return nullptr;
  pictures->push_back(
      {std::move(title), base64(encode_png(shrink(bitmap, thumbnail_side, is_heat)))});
  return &pictures->back();
}

void Outputs::add_results(Execution& execution, Cell& cell) const {
  const std::filesystem::path folder = file_name(cell.column);
  for (std::size_t i = 0; i < test_.storage.size(); ++i) {
    const Storage& storage = test_.storage[i];
    const std::string stem = file_name(storage.name);
    if (options_.out) {
      const Bytes& contents = execution.contents(i);
      options_.out->write(
          folder / (stem + ".npy"),
          storage.laid_out && support::has_records(*storage.block)
              ? support::encode_npy(*storage.block,
                                    support::elements_in(*storage.block, contents.size()), contents)
              : support::encode_npy(storage.scalar, shape_of(storage),
                                    unpadded(storage, contents)));
    }
    if (options_.out && storage.extent) {
      options_.out->write(folder / (stem + ".ktx2"),
                          encode_ktx2(storage.image(), execution.contents(i)));
    }
    if (options_.out && storage.extent && holds_floats(*storage.format)) {
      for (const auto& [ending, bytes] :
           encode_float_pictures(storage.image(), execution.contents(i)))
        options_.out->write(folder / (stem + ending), bytes);
    }
    const bool shown =
        writes(execution.access(i)) && (!test_.imported || cell.status != Status::pass);
    if (!storage.extent || !(options_.out || (options_.pictures && shown))) continue;
    Thumbnail* result =
        add_picture(render_image(storage.image(), execution.contents(i)), folder / (stem + ".png"),
                    storage.name, false, shown ? &cell.pictures : nullptr);
    if (result != nullptr) result->texels = texels_of(storage, execution.contents(i), false);
    const ContentsOf contents = [&](std::size_t index) -> const Bytes& {
      return execution.contents(index);
    };
    for (const Expectation& expectation : test_.expect) {
      const auto* expected = std::get_if<ExpectValues>(&expectation.test);
      if (cell.status == Status::pass || expectation.storage != i || expected == nullptr ||
          !verify(test_, expectation, contents, {})) {
        continue;
      }
      Thumbnail* error = add_picture(
          render_heat(storage.image(),
                      support::heat(*storage.format, expected->values, execution.contents(i))),
          folder / (stem + ".error.png"), storage.name + ": distance from the expectation", true,
          &cell.pictures);
      if (error == nullptr || expected->relation != Relation::equal ||
          expected->selection.offset != 0 || expected->selection.scalar != storage.scalar)
        continue;
      const std::uint64_t count = std::min(expected->selection.count, storage.count);
      error->texels =
          texels_of(storage, generate(Pattern{expected->values}, storage.scalar, count), true);
    }
  }
}

void Outputs::add_difference(const std::string& name, const support::ImageShape& shape,
                             const std::vector<float>& heat, Row& row) const {
  if (!options_.out && !options_.pictures) return;
  add_picture(render_heat(shape, heat), std::filesystem::path("diff") / (file_name(name) + ".png"),
              name + ": difference between the backends", true, &row.pictures);
}

}  // namespace crosskern::conformance
