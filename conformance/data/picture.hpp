// PNG and JPEG files, and pictures of results.
#pragma once

#include <crosskern/image.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/data/contents.hpp"

namespace crosskern::conformance {

bool is_picture(std::string_view bytes);
/// The stored values of an image of `format`, shaped [h][w][channels]. Normalized and float formats
/// get 0 to 1; integer formats get the file's own numbers. Errors start with `name`.
Array decode_picture(std::string_view bytes, Format format, std::string_view name);

/// 8-bit RGBA pixels.
struct Bitmap {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<std::uint8_t> rgba;
};

/// Slices go one below the other. Values outside 0 to 1 stretch the scale to their range.
Bitmap render_image(Format format, Extent extent, std::span<const std::byte> stored);
/// Black where `heat` is zero, and red through yellow to white as it rises.
Bitmap render_heat(Extent extent, std::span<const float> heat);
/// At most `side` pixels each way. It keeps each block's brightest pixel, or else its first.
Bitmap shrink(const Bitmap& bitmap, std::uint32_t side, bool keep_brightest);
std::string encode_png(const Bitmap& bitmap);

}  // namespace crosskern::conformance
