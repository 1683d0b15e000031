#include "conformance/case/toml/toml_data.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "conformance/case/limits.hpp"
#include "conformance/case/toml/expression.hpp"
#include "support/npy.hpp"
#include "support/number.hpp"
#include "support/suggest.hpp"

namespace crosskern::conformance {

/// A flat array fits any resource of its length, but an image's sides must not be swapped.
void TomlData::check_fit(const Array& array, const Storage& storage, const Place& place) {
  if (array.count() != storage.count) {
    place.fail(fmt::format("the file holds {} numbers, but '{}' holds {}", array.count(),
                           storage.name, storage.count));
  }
  if (!storage.extent) return;
  std::vector<std::uint64_t> given = array.shape;
  std::vector<std::uint64_t> needed = support::npy_shape(storage.image());
  std::erase(given, 1);
  std::erase(needed, 1);
  if (given.size() > 1 && given != needed) {
    place.fail(fmt::format("the file's shape is ({}), but image '{}' is ({})",
                           fmt::join(array.shape, ", "), storage.name, fmt::join(needed, ", ")));
  }
}

void TomlData::check_size(long double count, const Storage& storage, const Place& place) {
  const auto bytes = static_cast<double>(count * size_of(storage.scalar));
  if (bytes <= limits::resource_bytes) return;
  place.fail(fmt::format("'{}' needs {:.0f} bytes, over the limit of {}", storage.name, bytes,
                         limits::resource_bytes),
             Errc::limit_exceeded);
}

Format TomlData::read_format(const Node& node) { return choose<Format>(node, "format"); }

void TomlData::read_contents(const Node& node, Storage& storage, const std::string& what) {
  if (const Node* fill = node.find("fill")) {
    storage.contents = Pattern{pattern(*fill, storage.scalar, storage.count, "'fill'")};
  } else if (const Node* given = node.find("random")) {
    given->allow("'random' of " + what, {"seed", "min", "max"});
    Random random = default_random(storage.scalar);
    if (const Node* seed = given->find("seed")) random.seed = whole(*seed, "'seed'");
    if (const Node* min = given->find("min"))
      random.min = pattern(*min, storage.scalar, 1, "'min'");
    if (const Node* max = given->find("max"))
      random.max = pattern(*max, storage.scalar, 1, "'max'");
    const Value min = support::load_number(storage.scalar, random.min.data());
    const Value max = support::load_number(storage.scalar, random.max.data());
    if (!std::isfinite(to_double(min)) || !std::isfinite(to_double(max)) ||
        std::is_gt(support::order(storage.scalar, random.min.data(), random.max.data()))) {
      given->place.fail(fmt::format("'random' needs finite bounds in order, not {} to {}",
                                    to_string(min), to_string(max)));
    }
    storage.contents = std::move(random);
  }
}

void TomlData::read_buffer(const Node::Entry& entry) {
  const Node& node = entry.node;
  const std::string what = fmt::format("buffer '{}'", entry.key);
  node.allow(what, {"type", "values", "records", "file", "count", "fill", "random", "format"});
  const std::string_view source = node.one_of({"values", "records", "file", "fill", "random"});
  Storage storage{.name = entry.key, .line = entry.line};
  if (const Node* format = node.find("format")) storage.format = read_format(*format);
  std::optional<Scalar> type;
  if (source == "values" || source == "fill" || source == "random" ||
      node.find("type") != nullptr) {
    type = storage.scalar = choose<Scalar>(node.require("type", what), "type");
  }
  if (source.empty() && node.find("count") == nullptr)
    node.place.fail(what + " needs 'values', 'records', 'file' or 'count'");
  bool was_picture = false;
  Array array;
  if (source == "file") array = load_any(*node.find(source), type, std::nullopt, &was_picture);
  if (source == "values") array = {*type, {}, numbers(*node.find(source), *type, "'values'")};
  if (source == "records" || array.record || (source.empty() && !type)) {
    storage.laid_out = !type;
    waiting_[test_.storage.size()] = {
        &node, array.record ? std::optional(std::move(array)) : std::nullopt};
  } else if (source == "values" || source == "file") {
    if (!type && !keeps_bytes_) untyped_[entry.key] = {array, was_picture};
    storage.scalar = array.scalar;
    storage.count = array.count();
    storage.shape = array.shape;
    storage.contents = Pattern{std::move(array.bytes)};
    const Node* count = node.find("count");
    if (count != nullptr && whole(*count, "'count'") != storage.count) {
      count->place.fail(fmt::format("'count' is {}, but '{}' holds {} numbers",
                                    whole(*count, "'count'"), source, storage.count));
    }
  } else {
    if (node.find("count") == nullptr) node.place.fail(what + " needs 'count'");
    storage.count = size(*node.find("count"), "'count'", UINT64_MAX);
    check_size(storage.count, storage, node.find("count")->place);
    read_contents(node, storage, what);
  }
  test_.storage.push_back(std::move(storage));
}

void TomlData::declare(const Node::Entry& entry) {
  if (storage_.contains(entry.key) || samplers_.contains(entry.key)) {
    entry.node.place.fail(fmt::format("the name '{}' is declared twice", entry.key));
  }
}

void TomlData::read_resources(const Node& root) {
  keeps_bytes_ = root.find("format") != nullptr;  // Captures state it, and hold raw memory.
  read_addresses(root);
  for (const std::string_view kind : {"buffers", "images", "samplers"}) {
    const Node* all = root.find(kind);
    if (all == nullptr) continue;
    for (const Node::Entry& entry : all->table(fmt::format("'{}'", kind))) {
      declare(entry);
      if (kind == "samplers") {
        entry.node.allow(fmt::format("sampler '{}'", entry.key), with_sampler_keys({}));
        samplers_[entry.key] = read_sampler(entry.node);
        continue;
      }
      kind == "buffers" ? read_buffer(entry) : read_image(entry);
      storage_[entry.key] = test_.storage.size() - 1;
    }
  }
}

Bytes TomlData::all_values(const Node& node, std::optional<Array> file, const Storage& storage) {
  if (file) {
    check_fit(*file, storage, node.find("file")->place);
    return std::move(file->bytes);
  }
  const Node& values = *node.find("values");
  Bytes bytes = numbers(values, storage.scalar, "'values'");
  if (bytes.size() != storage.size_bytes()) {
    values.place.fail(fmt::format("'values' has {} numbers, but '{}' holds {}",
                                  bytes.size() / size_of(storage.scalar), storage.name,
                                  storage.count));
  }
  return bytes;
}

std::size_t TomlData::storage(const std::string& name, const Place& place) const {
  if (const auto found = storage_.find(name); found != storage_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, index] : storage_) names.push_back(known);
  place.fail(
      fmt::format("no buffer or image is named '{}'{}", name, support::suggest(name, names)));
}

Range TomlData::buffer_range(const Node& node, std::string_view what) {
  Range range{.storage = storage(node.require("buffer", what).text("'buffer'"), node.place)};
  const Storage& buffer = test_.storage[range.storage];
  if (buffer.extent) node.place.fail(fmt::format("'{}' is an image, not a buffer", buffer.name));
  if (const Node* offset = node.find("offset")) range.offset = whole(*offset, "'offset'");
  if (const Node* size = node.find("size")) range.size = whole(*size, "'size'");
  if (range.offset > buffer.size_bytes() || range.size > buffer.size_bytes() - range.offset) {
    node.place.fail(fmt::format("offset {} and size {} are outside the {} bytes of '{}'",
                                range.offset, range.size.value_or(0), buffer.size_bytes(),
                                buffer.name));
  }
  return range;
}

Range TomlData::range(const Node& node, std::string_view what) {
  if (const auto* name = node.as<std::string>()) return {.storage = storage(*name, node.place)};
  if (node.as<Node::Table>() == nullptr) {
    node.place.fail(fmt::format(
        "{} must be a name, {{buffer, offset, size}} or {{image, level, layer}}", what));
  }
  if (node.find("image") != nullptr) {
    node.allow(what, {"image", "level", "layer", "face"});
    return image_range(node);
  }
  node.allow(what, {"buffer", "offset", "size"});
  return buffer_range(node, what);
}

Bound TomlData::bound(const Node& node) {
  if (node.find("buffer") != nullptr) {
    node.allow("a binding", {"buffer", "offset", "size", "format"});
    const Range range = buffer_range(node, "a binding");
    const Node* format = node.find("format");
    return {
        .range = range,
        .texels = format != nullptr ? read_format(*format) : test_.storage[range.storage].format};
  }
  if (node.as<Node::Table>() != nullptr) {
    const bool has_image = node.find("image") != nullptr;
    node.allow("a binding", has_image ? with_sampler_keys({"image", "level", "layer", "face"})
                                      : with_sampler_keys({"buffer", "image"}));
    if (!has_image) return {.sampler = read_sampler(node)};
    const Range range = image_range(node);
    return {range, read_sampler(node, samplers_.at(test_.storage[range.storage].name))};
  }
  const std::string& name = node.text("a binding");
  if (!storage_.contains(name) && samplers_.contains(name)) return {.sampler = samplers_.at(name)};
  const Range range{.storage = storage(name, node.place)};
  const Storage& target = test_.storage[range.storage];
  if (target.extent) return {range, samplers_.at(name)};
  return {.range = range, .texels = target.format};
}

}  // namespace crosskern::conformance
