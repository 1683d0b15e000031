#pragma once

#include <crosskern/scalar.hpp>
#include <cstdint>
#include <optional>
#include <string_view>

namespace crosskern {

/// Texel formats, named as in GLSL's layout qualifiers. The last three can only be sampled.
// clang-format off
enum class Format : std::uint8_t {
  r32f, rg32f, rgba32f, r16f, rg16f, rgba16f,
  r8, rg8, rgba8, r16, rg16, rgba16,
  r8_snorm, rg8_snorm, rgba8_snorm, r16_snorm, rg16_snorm, rgba16_snorm,
  r8ui, rg8ui, rgba8ui, r16ui, rg16ui, rgba16ui, r32ui, rg32ui, rgba32ui,
  r8i, rg8i, rgba8i, r16i, rg16i, rgba16i, r32i, rg32i, rgba32i,
  r11f_g11f_b10f, rgb10_a2, rgb10_a2ui,
  rgba8_srgb, depth16, depth32f,
};
// clang-format on

struct FormatInfo {
  std::string_view name;
  Scalar stored;           ///< The type of a channel in memory. Packed formats store one u32.
  std::uint32_t channels;  ///< Stored numbers in a texel: 1 for packed formats.
  Scalar sampled;          ///< What a shader sees: f32, i32 or u32.
  std::uint32_t size;      ///< Bytes in a texel.
  bool packed = false;     ///< Its channels share one stored number.
  bool depth = false;      ///< A sampler can compare with it.
};

const FormatInfo& describe(Format format);
std::string_view name(Format format);
std::optional<Format> parse_format(std::string_view text);

}  // namespace crosskern
