#include "conformance/session/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "conformance/case/listing.hpp"
#include "conformance/judge/verify.hpp"
#include "support/npy.hpp"
#include "support/round.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::uint32_t thumbnail_side = 256;
constexpr std::size_t thumbnails_per_cell = 6;

std::string base64(std::string_view bytes) {
  using namespace boost::archive::iterators;
  using Digits = base64_from_binary<transform_width<const char*, 6, 8>>;
  std::string text(Digits(bytes.data()), Digits(bytes.data() + bytes.size()));
  text.resize(support::round_up(text.size(), 4), '=');
  return text;
}

}  // namespace

void Outputs::claim_files(const std::string& column) const {
  if (!options_.out) return;
  const std::filesystem::path folder = file_name(column);
  for (const Storage& storage : test_.storage) {
    options_.out->claim(folder / (file_name(storage.name) + ".npy"));
    if (storage.extent) options_.out->claim(folder / (file_name(storage.name) + ".png"));
    if (!storage.extent || !holds_floats(*storage.format)) continue;
    for (const char* ending : {".exr", ".hdr"})
      options_.out->claim(folder / (file_name(storage.name) + ending));
  }
}

void Outputs::add_picture(const Bitmap& bitmap, const std::filesystem::path& path,
                          std::string title, bool is_heat, std::vector<Thumbnail>* pictures) const {
  if (options_.out) options_.out->write(path, encode_png(bitmap));
  if (options_.pictures && pictures != nullptr && pictures->size() < thumbnails_per_cell) {
    pictures->push_back(
        {std::move(title), base64(encode_png(shrink(bitmap, thumbnail_side, is_heat)))});
  }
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
    if (options_.out && storage.extent && holds_floats(*storage.format)) {
      for (const auto& [ending, bytes] :
           encode_float_pictures(storage.image(), execution.contents(i)))
        options_.out->write(folder / (stem + ending), bytes);
    }
    const bool shown =
        writes(execution.access(i)) && (!test_.imported || cell.status != Status::pass);
    if (!storage.extent || !(options_.out || (options_.pictures && shown))) continue;
    add_picture(render_image(storage.image(), execution.contents(i)), folder / (stem + ".png"),
                storage.name, false, shown ? &cell.pictures : nullptr);
    const ContentsOf contents = [&](std::size_t index) -> const Bytes& {
      return execution.contents(index);
    };
    for (const Expectation& expectation : test_.expect) {
      const auto* expected = std::get_if<ExpectValues>(&expectation.test);
      if (cell.status == Status::pass || expectation.storage != i || expected == nullptr ||
          !verify(test_, expectation, contents, {})) {
        continue;
      }
      add_picture(render_heat(storage.image(), support::heat(*storage.format, expected->values,
                                                             execution.contents(i))),
                  folder / (stem + ".error.png"), storage.name + ": distance from the expectation",
                  true, &cell.pictures);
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
