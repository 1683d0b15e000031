#include "conformance/case/data/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <crosskern/error.hpp>
#include <cstring>

#include "conformance/case/data/conform.hpp"
#include "conformance/hdr/hdr.hpp"
#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

[[noreturn]] void refuse(std::string_view name, std::string_view cause) {
  throw Error(Errc::invalid_argument, fmt::format("{}: {}", name, cause));
}

std::uint8_t to_byte(double unit) {
  return static_cast<std::uint8_t>(std::lround(std::clamp(unit, 0.0, 1.0) * 255));
}

/// An unsigned float with a 5-bit exponent.
double small_float(std::uint32_t bits, std::uint32_t mantissa_bits) {
  const std::uint32_t own = bits & ((1U << (mantissa_bits + 5)) - 1);
  return static_cast<float>(
      Half::from_bits(static_cast<std::uint16_t>(own << (10 - mantissa_bits))));
}

std::array<double, 4> load_texel(Format format, const std::byte* texel) {
  if (is_packed(format)) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, texel, sizeof bits);
    if (format == Format::r11f_g11f_b10f) {
      return {small_float(bits, 6), small_float(bits >> 11U, 6), small_float(bits >> 22U, 5), 1};
    }
    return {(bits & 1023U) / 1023.0, (bits >> 10U & 1023U) / 1023.0, (bits >> 20U & 1023U) / 1023.0,
            (bits >> 30U) / 3.0};
  }
  const FormatInfo& info = describe(format);
  const double unit = info.stored == Scalar::u8 ? 255 : unit_of(format);
  std::array<double, 4> colour{0, 0, 0, 1};
  for (std::size_t c = 0; c < info.channels; ++c) {
    colour[c] = support::load_double(info.stored, texel + c * size_of(info.stored)) / unit;
  }
  if (info.channels == 1) colour[1] = colour[2] = colour[0];
  return colour;
}

}  // namespace

Array decode_picture(std::string_view bytes, std::optional<Format> wanted, std::string_view name) {
  const Samples samples = decode_samples(bytes, name);
  const std::uint32_t top = samples.top;
  const Format format = wanted.value_or(top > 255 ? Format::rgba16ui : Format::rgba8ui);
  const FormatInfo& info = describe(format);
  if (is_packed(format)) refuse(name, fmt::format("a picture cannot fill {}", info.name));
  const std::size_t pixels = samples.rgba.size() / 4;
  const auto sample = [&](std::size_t index) -> std::uint32_t { return samples.rgba[index]; };

  // Every sample value's stored form, so that the loop over pixels only copies.
  const std::size_t number_size = size_of(info.stored);
  Bytes table((top + 1) * number_size);
  std::uint32_t fitting = 0;
  for (; fitting <= top; ++fitting) {
    double number = fitting;
    if (info.sampled == Scalar::f32) number = number / top * unit_of(format);
    if (!is_float(info.stored)) number = std::round(number);
    if (!support::store_number(number, info.stored, &table[fitting * number_size])) break;
  }

  Array array{.scalar = info.stored,
              .shape = {samples.height, samples.width},
              .bytes = Bytes(pixels * info.size)};
  if (info.channels > 1) array.shape.push_back(info.channels);
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const std::size_t first = pixel * 4;
    if (info.channels < 4 &&
        (sample(first) != sample(first + 1) || sample(first) != sample(first + 2))) {
      refuse(name, fmt::format("the picture has colour, which {} cannot hold; use a format with "
                               "four channels, or a grey picture",
                               info.name));
    }
    for (std::size_t c = 0; c < info.channels; ++c) {
      const std::uint32_t value = sample(first + (info.channels == 2 ? c * 3 : c));
      if (value >= fitting) {
        refuse(name, fmt::format("the {}-bit picture holds {}, which {} cannot",
                                 std::bit_width(top), value, info.name));
      }
      std::memcpy(&array.bytes[pixel * info.size + c * number_size], &table[value * number_size],
                  number_size);
    }
  }
  return array;
}

bool is_float_picture(std::string_view bytes) { return is_exr(bytes) || is_radiance(bytes); }

Array decode_float_picture(std::string_view bytes, std::optional<Format> wanted,
                           std::string_view name) {
  const FormatInfo& info = describe(wanted.value_or(Format::rgba32f));
  if (!is_float(info.stored))
    refuse(name, fmt::format("a picture of floats cannot fill {}; use a format such as rgba16f",
                             info.name));
  const FloatPicture picture =
      is_exr(bytes) ? decode_exr(bytes, name) : decode_radiance(bytes, name);
  Array array{.scalar = Scalar::f32, .shape = {picture.height, picture.width}};
  if (info.channels > 1) array.shape.push_back(info.channels);
  for (std::size_t at = 0; at < picture.rgba.size(); at += 4) {
    const std::span pixel(&picture.rgba[at], 4);
    const auto bits = [&](std::size_t c) { return std::bit_cast<std::uint32_t>(pixel[c]); };
    const bool is_grey = bits(0) == bits(1) && bits(0) == bits(2);
    if (info.channels < 4 && !is_grey && (info.channels == 1 || pixel[2] != 0)) {
      refuse(name, fmt::format("the picture has colour, which {} cannot hold; use a format with "
                               "four channels",
                               info.name));
    }
    const auto kept = std::as_bytes(pixel.first(info.channels));
    array.bytes.insert(array.bytes.end(), kept.begin(), kept.end());
  }
  convert(array, info.stored, name);
  return array;
}

bool holds_floats(Format format) {
  return is_float(describe(format).stored) || format == Format::r11f_g11f_b10f;
}

Array plain_numbers(Format format, std::span<const std::byte> stored) {
  const FormatInfo& info = describe(format);
  const std::uint64_t texels = stored.size() / info.size;
  if (!info.packed && info.stored != Scalar::f16)
    return {info.stored, {texels, info.channels}, Bytes(stored.begin(), stored.end())};
  const std::uint32_t channels = !info.packed                       ? info.channels
                                 : format == Format::r11f_g11f_b10f ? 3
                                                                    : 4;
  std::vector<float> numbers;
  for (std::uint64_t i = 0; i < texels; ++i) {
    const auto colour = load_texel(format, &stored[i * info.size]);
    for (std::uint32_t c = 0; c < channels; ++c) {
      const double whole = std::round(colour[c] * (c == 3 ? 3 : 1023));
      numbers.push_back(static_cast<float>(holds_floats(format) ? colour[c] : whole));
    }
  }
  const auto bytes = std::as_bytes(std::span(numbers));
  return {Scalar::f32, {texels, channels}, Bytes(bytes.begin(), bytes.end())};
}

// A picture shows level 0, with each slice under the one before.
static std::uint32_t rows_of(const support::ImageShape& shape) {
  return shape.extent.height * shape.extent.depth * shape.slices();
}

std::map<std::string, std::string> encode_float_pictures(const support::ImageShape& shape,
                                                         std::span<const std::byte> stored) {
  const Format format = shape.format;
  const FormatInfo& info = describe(format);
  stored = stored.first(shape.offset_of(1));
  FloatPicture picture{shape.extent.width, rows_of(shape)};
  for (std::size_t at = 0; at < stored.size(); at += info.size) {
    for (const double value : load_texel(format, &stored[at]))
      picture.rgba.push_back(static_cast<float>(value));
  }
  return {
      {".exr", encode_exr(picture, info.packed ? 3 : info.channels, info.stored != Scalar::f32)},
      {".hdr", encode_radiance(picture)}};
}

Bitmap render_image(const support::ImageShape& shape, std::span<const std::byte> stored) {
  const Format format = shape.format;
  const FormatInfo& info = describe(format);
  stored = stored.first(shape.offset_of(1));
  Bitmap bitmap{.width = shape.extent.width, .height = rows_of(shape)};
  double low = 0;
  double high = 1;
  for (std::size_t at = 0; info.stored != Scalar::u8 && at < stored.size(); at += info.size) {
    const auto colour = load_texel(format, &stored[at]);
    for (std::size_t c = 0; c < 3; ++c) {
      if (!std::isfinite(colour[c])) continue;
      low = std::min(low, colour[c]);
      high = std::max(high, colour[c]);
    }
  }
  for (std::size_t at = 0; at < stored.size(); at += info.size) {
    const auto colour = load_texel(format, &stored[at]);
    if (std::ranges::any_of(colour, [](double c) { return std::isnan(c); })) {
      bitmap.rgba.insert(bitmap.rgba.end(), {255, 0, 255, 255});
      continue;
    }
    for (std::size_t c = 0; c < 3; ++c)
      bitmap.rgba.push_back(to_byte((colour[c] - low) / (high - low)));
    // The fourth channel of wider formats is data more often than opacity.
    bitmap.rgba.push_back(info.stored == Scalar::u8 ? to_byte(colour[3]) : 255);
  }
  return bitmap;
}

Bitmap render_heat(const support::ImageShape& shape, std::span<const float> heat) {
  heat = heat.first(std::size_t{shape.extent.width} * rows_of(shape));
  float high = 0;
  for (const float value : heat) high = std::isfinite(value) ? std::max(high, value) : high;
  Bitmap bitmap{.width = shape.extent.width, .height = rows_of(shape)};
  for (const float value : heat) {
    const double level = value == 0 ? 0 : std::isfinite(value) ? 0.6 + 2.4 * value / high : 3;
    bitmap.rgba.insert(bitmap.rgba.end(),
                       {to_byte(level), to_byte(level - 1), to_byte(level - 2), 255});
  }
  return bitmap;
}

Bitmap shrink(const Bitmap& bitmap, std::uint32_t side, bool keep_brightest) {
  const std::uint32_t factor = (std::max(bitmap.width, bitmap.height) + side - 1) / side;
  if (factor <= 1) return bitmap;
  Bitmap small{.width = (bitmap.width + factor - 1) / factor,
               .height = (bitmap.height + factor - 1) / factor};
  small.rgba.resize(std::size_t{small.width} * small.height * 4);
  for (std::size_t y = 0; y < bitmap.height; ++y) {
    for (std::size_t x = 0; x < bitmap.width; ++x) {
      const std::uint8_t* from = &bitmap.rgba[(y * bitmap.width + x) * 4];
      std::uint8_t* to = &small.rgba[(y / factor * small.width + x / factor) * 4];
      const bool brighter = from[0] + from[1] + from[2] > to[0] + to[1] + to[2];
      if ((x % factor == 0 && y % factor == 0) || (keep_brightest && brighter)) {
        std::memcpy(to, from, 4);
      }
    }
  }
  return small;
}

}  // namespace crosskern::conformance
