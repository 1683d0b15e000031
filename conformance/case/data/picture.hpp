// Pictures as the contents of images, and pictures of results.
#pragma once

#include <crosskern/image.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/data/codecs.hpp"
#include "conformance/case/data/contents.hpp"
#include "support/image_shape.hpp"

namespace crosskern::conformance {

/// The stored values of an image of `format`, shaped [h][w][channels]. Normalized and float formats
/// get 0 to 1; integer formats get the file's own numbers. Without a format it is RGBA of
/// those numbers, as u8 or u16. Errors start with `name`.
Array decode_picture(std::string_view bytes, std::optional<Format> wanted, std::string_view name);

/// Whether it is an OpenEXR or Radiance HDR file.
bool is_float_picture(std::string_view bytes);
/// As decode_picture(), but the numbers stay as they are. Without a format it is RGBA of f32.
Array decode_float_picture(std::string_view bytes, std::optional<Format> wanted,
                           std::string_view name);

/// Whether it holds floats, and not normalized or integer numbers.
bool holds_floats(Format format);
/// Such an image as files, by their endings. Slices go one below the other.
std::map<std::string, std::string> encode_float_pictures(const support::ImageShape& shape,
                                                         std::span<const std::byte> stored);

/// The numbers as [texel][channel], in a type that JavaScript has an array of.
Array plain_numbers(Format format, std::span<const std::byte> stored);

/// Slices go one below the other. Values outside 0 to 1 stretch the scale to their range.
Bitmap render_image(const support::ImageShape& shape, std::span<const std::byte> stored);
/// Black where `heat` is zero, and red through yellow to white as it rises.
Bitmap render_heat(const support::ImageShape& shape, std::span<const float> heat);
/// At most `side` pixels each way. It keeps each block's brightest pixel, or else its first.
Bitmap shrink(const Bitmap& bitmap, std::uint32_t side, bool keep_brightest);

}  // namespace crosskern::conformance
