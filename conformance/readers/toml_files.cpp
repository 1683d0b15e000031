// The part of TomlData that reads data files, and fits them to the shaders.
#include <fmt/format.h>

#include "conformance/data/conform.hpp"
#include "conformance/data/layout.hpp"
#include "conformance/data/npy.hpp"
#include "conformance/data/picture.hpp"
#include "conformance/limits.hpp"
#include "conformance/readers/toml_data.hpp"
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

Array TomlData::load(const Node& file, std::optional<Scalar> scalar, std::optional<Format> format,
                     bool* was_npy) const {
  const std::filesystem::path location = path(file, "'file'");
  const std::string name = location.string();
  try {
    const std::string bytes = support::read_file(location, limits::data_file);
    Array array;
    if (is_picture(bytes)) {
      if (!format && scalar && is_float(*scalar)) format = Format::rgba32f;
      array = decode_picture(bytes, format, name);
    } else if (is_npy(bytes)) {
      array = decode_npy(bytes, name);
      if (was_npy != nullptr) *was_npy = true;
    } else if (location.extension() == ".bin" || location.extension() == ".raw") {
      if (!scalar) file.place.fail("a raw file needs 'type'");
      if (bytes.size() % size_of(*scalar) != 0) {
        file.place.fail(fmt::format("{} has {} bytes, which is no whole number of {}", name,
                                    bytes.size(), crosskern::name(*scalar)));
      }
      const auto raw = std::as_bytes(std::span(bytes));
      array = {*scalar, {bytes.size() / size_of(*scalar)}, Bytes(raw.begin(), raw.end())};
    } else {
      file.place.fail(name + " is not a .npy, PNG or JPEG file, nor named .bin or .raw");
    }
    if (scalar) convert(array, *scalar, name);
    return array;
  } catch (const Error& error) {
    file.place.rethrow(error);
  }
}

void TomlData::conform_bound(const Node& binding, const Resource& resource) {
  const Node* named = binding.find("buffer");
  const auto* title = (named != nullptr ? *named : binding).as<std::string>();
  if (title == nullptr || !untyped_.contains(*title)) return;
  Untyped& file = untyped_.at(*title);
  Storage& buffer = test_.storage[storage_.at(*title)];

  const Node* own_format = binding.find("format");
  const std::optional<Format> format =
      own_format != nullptr ? read_format(*own_format) : buffer.format;
  const bool texels = resource.block.members.empty();
  if (texels && !format) return;
  const Member block = texels ? array_block(describe(*format).stored) : resource.block;
  const std::string declared = spell_block(block);
  const bool sliced = binding.find("offset") != nullptr || binding.find("size") != nullptr;
  if (!file.layouts.insert(fmt::format("{} {}", sliced, layout_of(block))).second) return;
  const auto refuse = [&](std::string_view cause) {
    binding.place.fail(fmt::format(
        "the file of buffer '{0}' holds {1}, and the shader reads '{2}' as {3}: {4}. Give the "
        "buffer `type = \"{1}\"` to pass the file's bytes as they are",
        *title, name(file.array.scalar), resource.name, declared, cause));
  };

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
