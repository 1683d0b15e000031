#include "conformance/import/amber/amber_data.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "conformance/case/data/picture.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/import/amber/format_names.hpp"
#include "support/file.hpp"
#include "support/names.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

constexpr Words::Hex hex = Words::Hex::number;

std::optional<Format> find_format(char kind, Scalar scalar, std::uint32_t channels,
                                  std::string_view mode) {
  static constexpr std::array<std::string_view, 4> prefixes{"r", "rg", "", "rgba"};
  const std::string_view suffix = mode == "UNORM"   ? ""
                                  : mode == "SNORM" ? "_snorm"
                                  : kind == 'f'     ? "f"
                                  : kind == 'i'     ? "i"
                                                    : "ui";
  return parse_format(fmt::format("{}{}{}", prefixes[channels - 1], size_of(scalar) * 8, suffix));
}

/// A VkFormat's name such as R16G16_SFLOAT. It has a Format only if an image can have it.
bool parse_vulkan_format(std::string_view name, AmberBuffer& buffer) {
  const auto* const special = std::ranges::find(irregular_format_names, name, &FormatName::name);
  if (special != irregular_format_names.end()) {
    const FormatInfo& info = describe(*(buffer.format = special->format));
    buffer.type = DataType{info.stored, info.channels}.laid_out(false);
    return true;
  }
  static const std::map<std::string_view, char> kinds{
      {"SFLOAT", 'f'}, {"UINT", 'u'}, {"SINT", 'i'}, {"UNORM", 'u'}, {"SNORM", 'i'}};
  const std::string_view mode = name.substr(name.find('_') + 1);
  if (!kinds.contains(mode)) return false;
  for (const int bits : {8, 16, 32, 64}) {
    std::string channels;
    for (std::uint32_t count = 1; count <= 4; ++count) {
      channels += fmt::format("{}{}", "RGBA"[count - 1], bits);
      const auto scalar = parse_scalar(fmt::format("{}{}", kinds.at(mode), bits));
      if (!scalar || name != fmt::format("{}_{}", channels, mode)) continue;
      buffer.type = DataType{*scalar, count}.laid_out(false);
      buffer.format = find_format(kinds.at(mode), *scalar, count, mode);
      return true;
    }
  }
  return false;
}

void read_type(Words& words, AmberBuffer& buffer) {
  const std::string_view given = words.word("a type");
  const bool std140 = words.take("STD140");
  if (!std140) words.take("STD430");
  if (const auto type = parse_amber_type(given, std140)) {
    buffer.type = *type;
    if (type->columns == 1 && type->size() == type->rows * size_of(type->scalar)) {
      buffer.format = find_format(name(type->scalar)[0], type->scalar, type->rows, "");
    }
  } else if (!parse_vulkan_format(given, buffer)) {
    // Formats are in capitals, and crosskern has all of Amber's plain types.
    if (given.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") == std::string_view::npos)
      words.place().fail(fmt::format("AmberScript has no type '{:.60}'", given));
    words.place().unsupported(fmt::format("the type or format '{:.60}' is not supported", given));
  }
}

/// Amber cuts a float down to 16 bits without rounding, and makes denormals zero.
void append_half(float number, Bytes& out) {
  constexpr float least_normal = 0x1p-14F;
  constexpr std::uint32_t dropped_bits = (1U << 13U) - 1;
  if (std::abs(number) < least_normal) number = std::copysign(0.0F, number);
  const Half half(std::bit_cast<float>(std::bit_cast<std::uint32_t>(number) & ~dropped_bits));
  const auto bytes = std::bit_cast<std::array<std::byte, 2>>(half);
  out.insert(out.end(), bytes.begin(), bytes.end());
}

void read_number(Words& words, Scalar scalar, Bytes& out) {
  if (scalar == Scalar::f16) {
    append_half(static_cast<float>(words.real("a value")), out);
  } else {
    words.number(scalar, hex, out);
  }
}

void set_values(AmberBuffer& buffer, const Bytes& values, const Place& place) {
  const Selection selection = buffer.type.select(0, values);
  const std::uint64_t items = (selection.count + buffer.type.numbers() - 1) / buffer.type.numbers();
  if (buffer.extent && items != buffer.items) {
    place.fail(
        fmt::format("'{}' has {} texels, but its data has {}", buffer.name, buffer.items, items));
  }
  buffer.items = std::max(buffer.items, items);
  buffer.pattern.assign(checked_size(buffer.size(), place), std::byte{});
  scatter(selection, values, buffer.pattern);
}

void read_data(Words& words, Lines& lines, AmberBuffer& buffer) {
  const Place start = words.place();
  Bytes values;
  while (!words.take("END")) {
    if (!words.done()) {
      read_number(words, buffer.type.scalar, values);
    } else if (auto more = lines.next()) {
      words = std::move(*more);
    } else {
      start.fail("DATA has no END");
    }
  }
  set_values(buffer, values, start);
}

void read_series(Words& words, AmberBuffer& buffer) {
  const Scalar scalar = buffer.type.scalar;
  const std::size_t size = size_of(scalar);
  Bytes given;
  words.number(is_float(scalar) ? Scalar::f64 : Scalar::u64, hex, given);
  words.expect("INC_BY");
  words.number(is_float(scalar) ? Scalar::f64 : Scalar::u64, hex, given);
  const auto series = [&]<class T>(T number) {
    T step{};
    std::memcpy(&number, given.data(), 8);
    std::memcpy(&step, &given[8], 8);
    Bytes values(buffer.items * buffer.type.numbers() * size);
    for (std::size_t at = 0; at < values.size(); at += size, number += step) {
      if constexpr (std::is_integral_v<T>) {
        std::memcpy(&values[at], &number, size);
      } else if (scalar == Scalar::f16) {
        Bytes half;
        append_half(static_cast<float>(number), half);
        std::ranges::copy(half, &values[at]);
      } else if (!support::store_number(number, scalar, &values[at])) {
        words.place().fail(fmt::format("{} cannot hold {}", name(scalar), number));
      }
    }
    return values;
  };
  set_values(buffer, is_float(scalar) ? series(0.0) : series(std::uint64_t{}), words.place());
}

void read_file(Words& words, AmberBuffer& buffer) {
  const Place& place = words.place();
  const bool text = words.take("TEXT");
  const bool binary = !text && words.take("BINARY");
  if (!text && !binary) words.take("PNG");
  const std::filesystem::path path =
      std::filesystem::path(place.file).parent_path() / words.word("a file");
  const std::string name = path.string();
  try {
    const std::string bytes =
        support::read_file(path, text ? limits::case_file : limits::script_resource_bytes);
    if (text) {
      const std::string decoded = support::decode_text(bytes, name);
      Bytes values;
      for (Lines lines(decoded, name); auto numbers = lines.next();) {
        while (!numbers->done()) read_number(*numbers, buffer.type.scalar, values);
      }
      set_values(buffer, values, place);
    } else if (binary) {
      const auto raw = std::as_bytes(std::span(bytes));
      buffer.pattern.assign(raw.begin(), raw.end());
      buffer.items =
          std::max(buffer.items, (raw.size() + buffer.type.size() - 1) / buffer.type.size());
      buffer.pattern.resize(buffer.size());
    } else {
      if (!buffer.format) place.unsupported("a PNG needs a format that an image can have");
      const Array array = decode_picture(bytes, *buffer.format, name);
      buffer.extent = {static_cast<std::uint32_t>(array.shape[1]),
                       static_cast<std::uint32_t>(array.shape[0])};
      buffer.items = array.shape[0] * array.shape[1];
      buffer.pattern = array.bytes;
    }
  } catch (const Error& error) {
    place.rethrow(error);
  }
}

void read_shape(Words& words, AmberBuffer& buffer) {
  Extent extent{1, 1};
  long double items = 0;
  while (true) {
    if (words.take("MIP_LEVELS")) {
      buffer.levels = words.u32("a count");
    } else if (words.take("SAMPLES")) {
      if (words.u32("a count") != 1) words.place().unsupported("images have one sample");
    } else if (words.peek() == "DIM_1D" || words.peek() == "DIM_2D" || words.peek() == "DIM_3D") {
      extent.dimensions = static_cast<std::uint32_t>(words.word("")[4] - '0');
    } else if (words.take("SIZE")) {
      items = words.whole("a size", UINT64_MAX);
    } else if (words.take("WIDTH")) {
      extent.width = words.u32("a width");
      if (words.take("HEIGHT")) extent.height = words.u32("a height");
      if (words.take("DEPTH")) extent.depth = words.u32("a depth");
      items = static_cast<long double>(extent.width) * extent.height * extent.depth;
      buffer.extent = extent;
    } else {
      break;
    }
  }
  buffer.items = checked_size(items * buffer.type.size(), words.place()) / buffer.type.size();
}

}  // namespace

std::optional<DataType> parse_amber_type(std::string_view name, bool std140) {
  const bool array = name.ends_with("[]");
  if (array) name.remove_suffix(2);
  DataType shape;
  if (const std::size_t open = name.find('<');
      open != std::string_view::npos && name.ends_with('>')) {
    const auto outer = parse_glsl_type(name.substr(0, open));
    if (!outer) return std::nullopt;
    shape = *outer;
    name = name.substr(open + 1, name.size() - open - 2);
  }
  const auto inner = parse_glsl_type(name == "int32" ? "int" : name == "uint32" ? "uint" : name);
  if (!inner || inner->numbers() != 1) return std::nullopt;
  shape.scalar = inner->scalar;
  return shape.laid_out(std140 && (array || shape.columns > 1));
}

AmberBuffer read_amber_buffer(Words& words, Lines& lines, bool image) {
  AmberBuffer buffer{.name = std::string(words.word("a name")), .line = words.place().line};
  if (!words.take("FORMAT")) words.expect("DATA_TYPE");
  read_type(words, buffer);
  read_shape(words, buffer);
  if (image && !buffer.extent) words.place().fail("an IMAGE needs a WIDTH");
  if (words.take("DATA")) {
    read_data(words, lines, buffer);
  } else if (words.take("SERIES_FROM")) {
    read_series(words, buffer);
  } else if (words.take("FILE")) {
    read_file(words, buffer);
  } else if (words.take("FILL")) {
    Bytes one;
    read_number(words, buffer.type.scalar, one);
    const Bytes item = generate(Pattern{one}, buffer.type.scalar, buffer.type.numbers());
    buffer.pattern.resize(buffer.type.size());
    scatter(buffer.type.select(0, item), item, buffer.pattern);
  }
  return buffer;
}

Sampler read_amber_sampler(Words& words) {
  Sampler sampler = repeating_sampler;
  sampler.min_filter = Filter::nearest;
  sampler.max_level = 1;
  bool compares = false;
  DepthTest test = DepthTest::never;
  while (!words.done()) {
    const auto take = [&]<class Enum>(std::string_view key, auto& field, Enum /*type*/) {
      if (!words.take(key)) return false;
      const std::string_view given = words.word("a value");
      std::string value(given);
      for (const std::string_view noise : {"float_", "int_", "or_"})
        support::replace_all(value, noise, "");
      const auto found = support::find_named<Enum>(value);
      if (!found) words.place().unsupported(fmt::format("{} {:.40} is not supported", key, given));
      field = *found;
      return true;
    };
    if (words.take("MIN_LOD")) {
      sampler.min_level = static_cast<float>(words.real("a level"));
    } else if (words.take("MAX_LOD")) {
      sampler.max_level = static_cast<float>(words.real("a level"));
    } else if (words.take("COMPARE")) {
      compares = words.take("on");
      if (!compares) words.expect("off");
    } else if (!words.take("NORMALIZED_COORDS") && !take("MAG_FILTER", sampler.filter, Filter{}) &&
               !take("MIN_FILTER", sampler.min_filter, Filter{}) &&
               !take("ADDRESS_MODE_U", sampler.address, Address{}) &&
               !take("ADDRESS_MODE_V", sampler.address_y, Address{}) &&
               !take("ADDRESS_MODE_W", sampler.address_z, Address{}) &&
               !take("BORDER_COLOR", sampler.border, Border{}) &&
               !take("COMPARE_OP", test, DepthTest{})) {
      words.finish();
    }
  }
  if (compares) sampler.compare = test;
  return sampler;
}

}  // namespace crosskern::conformance
