// The part of TomlData that reads data files, and fits them to the shaders.
#include <fmt/format.h>

#include <algorithm>

#include "conformance/case/data/conform.hpp"
#include "conformance/case/data/ktx2.hpp"
#include "conformance/case/data/layout.hpp"
#include "conformance/case/data/npy.hpp"
#include "conformance/case/data/picture.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/case/toml/toml_data.hpp"
#include "support/file.hpp"

namespace crosskern::conformance {
namespace {

/// Text that is the same for two members only if they put the same numbers in the same places.
std::string layout_of(const Member& member) {
  std::string text =
      fmt::format("{} {} {} {} (", name(member.scalar), member.offset, member.count, member.stride);
  for (const Member& part : member.members) text += layout_of(part);
  return text + ")";
}

}  // namespace

std::string TomlData::buffer_in(const Node& use) {
  const Node* named = use.find(use.find("image") != nullptr ? "image" : "buffer");
  const auto* title = (named != nullptr ? *named : use).as<std::string>();
  return title != nullptr ? *title : "";
}

Array TomlData::load(const Node& file, std::optional<Format> format,
                     std::optional<support::ImageShape>& shape) const {
  const auto scalar = format ? std::optional(describe(*format).stored) : std::nullopt;
  Array array = load_any(file, scalar, format, nullptr, &shape);
  if (array.record) file.place.fail("a structured array fits only a buffer");
  return array;
}

Array TomlData::load_any(const Node& file, std::optional<Scalar> scalar,
                         std::optional<Format> format, bool* was_picture,
                         std::optional<support::ImageShape>* shape) const {
  const std::filesystem::path location = path(file, "'file'");
  const std::string name = location.string();
  try {
    const std::string bytes = support::read_file(location, limits::data_file);
    Array array;
    if (is_picture(bytes)) {
      if (!format && scalar && is_float(*scalar)) format = Format::rgba32f;
      array = decode_picture(bytes, format, name);
      if (was_picture != nullptr) *was_picture = true;
    } else if (is_float_picture(bytes)) {
      array = decode_float_picture(bytes, format, name);
    } else if (is_ktx2(bytes)) {
      Texture texture = decode_ktx2(bytes, format, name);
      array = std::move(texture.numbers);
      if (shape != nullptr) *shape = texture.shape;
    } else if (is_npy(bytes)) {
      array = decode_npy(bytes, name);
    } else if (location.extension() == ".bin" || location.extension() == ".raw") {
      if (!scalar)
        file.place.fail(shape != nullptr ? "a raw file needs 'format'" : "a raw file needs 'type'");
      if (bytes.size() % size_of(*scalar) != 0) {
        file.place.fail(fmt::format("{} has {} bytes, which is no whole number of {}", name,
                                    bytes.size(), crosskern::name(*scalar)));
      }
      const auto raw = std::as_bytes(std::span(bytes));
      array = {*scalar, {bytes.size() / size_of(*scalar)}, Bytes(raw.begin(), raw.end())};
    } else {
      file.place.fail(
          name +
          " is not a .npy, PNG, JPEG, OpenEXR, Radiance HDR or KTX2 file, nor named .bin or .raw");
    }
    if (scalar && !array.record) convert(array, *scalar, name);
    return array;
  } catch (const Error& error) {
    file.place.rethrow(error);
  }
}

void TomlData::conform_bound(const Node& binding, const Resource& resource) {
  const std::string title = buffer_in(binding);
  if (!storage_.contains(title)) return;
  const std::string reader = fmt::format("the shader reads '{}'", resource.name);
  if (resource.block.members.empty()) {
    const Node* own = binding.find("format");
    auto format = own != nullptr ? read_format(*own) : test_.storage[storage_.at(title)].format;
    if (!format) format = resource.format;
    if (format) conform_buffer(binding, array_block(describe(*format).stored), reader);
    return;
  }
  // Of several blocks at one binding, one of the file's own type is the one that it was made for.
  const auto has_files_type = [&](const Member& block) {
    const auto file = untyped_.find(title);
    return file != untyped_.end() && scalars_in(block) == std::vector{file->second.array.scalar};
  };
  const auto own = std::ranges::find_if(resource.declarations, has_files_type, &Declaration::block);
  const bool has_own = own != resource.declarations.end();
  const bool use_alias = has_own && !has_files_type(resource.block);
  conform_buffer(binding, use_alias ? own->block : resource.block, reader);
  if (has_own) return;
  for (const Declaration& alias : resource.declarations)
    conform_buffer(binding, alias.block, reader);
}

void TomlData::conform_copied(const Node& end, const Node& other) {
  const std::string title = buffer_in(other);
  if (blocks_.contains(buffer_in(end)) || !storage_.contains(title)) return;
  const std::string reader = fmt::format("a copy joins it to '{}', which is read", title);
  if (blocks_.contains(title)) {
    conform_buffer(end, blocks_.at(title), reader);
  } else if (!untyped_.contains(title) && untyped_.contains(buffer_in(end))) {
    conform_buffer(end, array_block(test_.storage[storage_.at(title)].scalar), reader);
  }
}

void TomlData::conform_buffer(const Node& use, const Member& block, std::string_view reader) {
  const std::string title = buffer_in(use);
  blocks_.try_emplace(title, block);
  if (!untyped_.contains(title)) return;
  Untyped& file = untyped_.at(title);
  Storage& buffer = test_.storage[storage_.at(title)];
  const std::string declared = spell_block(block);
  const bool sliced = use.find("offset") != nullptr || use.find("size") != nullptr;
  if (!file.layouts.insert(fmt::format("{} {}", sliced, layout_of(block))).second) return;
  const auto refuse = [&](std::string_view cause) {
    use.place.fail(fmt::format(
        "the file of buffer '{0}' holds {1}, and {2} as {3}: {4}. A `type` on the buffer puts the "
        "numbers side by side in that type, and `type = \"{1}\"` keeps the file's bytes",
        title, name(file.array.scalar), reader, declared, cause));
  };
  if (file.is_picture) {
    // Integers may well hold a picture's channels packed, but floats cannot.
    if (std::ranges::all_of(scalars_in(block), [](Scalar scalar) { return is_float(scalar); }))
      refuse("a picture gives floats from 0 to 1 only to a buffer of a float type");
    return;
  }

  Conformed made;
  try {
    made = conform(file.array, block);
  } catch (const Error& error) {
    refuse(error.what());
  }
  const bool moved = size_of(made.scalar) != size_of(file.array.scalar) || !made.places.empty();
  if (moved && sliced) refuse("converting it would change which numbers 'offset' and 'size' mean");
  Bytes& bytes = std::get<Pattern>(buffer.contents).bytes;
  if (!file.block.empty()) {
    if (made.bytes != bytes) refuse("it is also read as " + file.block);
    return;
  }
  file.block = declared;
  buffer.scalar = made.scalar;
  buffer.count = made.bytes.size() / size_of(made.scalar);
  buffer.places = std::move(made.places);
  bytes = std::move(made.bytes);
}

}  // namespace crosskern::conformance
