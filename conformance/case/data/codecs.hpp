// PNG and JPEG files to samples and back. Only codecs.cpp sees the libraries for them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::conformance {

/// A picture's own numbers, four to a pixel. Grey is repeated, and absent alpha is `top`.
struct Samples {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t top = 255;  ///< White: 1, 3, 15, 255 or 65535.
  std::vector<std::uint16_t> rgba;
};

bool is_picture(std::string_view bytes);
/// Upright, as its EXIF orientation says. Any damage that the format can show is an error, which
/// starts with `name`.
Samples decode_samples(std::string_view bytes, std::string_view name);

/// 8-bit RGBA pixels.
struct Bitmap {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<std::uint8_t> rgba;
};

std::string encode_png(const Bitmap& bitmap);
/// In zlib's format, which browsers read.
std::string deflated(std::span<const std::byte> bytes);

}  // namespace crosskern::conformance
