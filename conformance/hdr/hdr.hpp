// OpenEXR and Radiance HDR files to floats and back. Only this folder sees their libraries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/limits.hpp"
#include "support/fail.hpp"

namespace crosskern::conformance {

/// Four floats to a pixel. Grey is repeated; an absent colour is 0, and absent alpha is 1.
struct FloatPicture {
  /// Its pixels are black. Errors start with `name`.
  static FloatPicture of_size(std::uint64_t width, std::uint64_t height, std::string_view name) {
    if (width * height > limits::picture_pixels) {
      support::fail(Errc::limit_exceeded, "{}: {}x{} is over the limit of {} pixels", name, width,
                    height, limits::picture_pixels);
    }
    return {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
            std::vector<float>(4 * width * height)};
  }

  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<float> rgba;
};

// Any damage that the format can show is an error, which starts with `name`.
bool is_exr(std::string_view bytes);
FloatPicture decode_exr(std::string_view bytes, std::string_view name);
bool is_radiance(std::string_view bytes);
FloatPicture decode_radiance(std::string_view bytes, std::string_view name);

/// The first `channels` of each pixel, without loss. One alone is written as luminance.
std::string encode_exr(const FloatPicture& picture, std::uint32_t channels, bool as_halves);
/// The format has no alpha, sign, NaN or infinity. Each colour is clamped to what it can hold.
std::string encode_radiance(FloatPicture picture);

}  // namespace crosskern::conformance
