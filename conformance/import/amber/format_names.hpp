// The VkFormat names that do not follow from a format's channels and type of number.
#pragma once

#include <array>
#include <crosskern/format.hpp>
#include <string_view>

namespace crosskern::conformance {

struct FormatName {
  std::string_view name;
  Format format;
};

inline constexpr auto irregular_format_names = std::to_array<FormatName>({
    {"R8G8B8A8_SRGB", Format::rgba8_srgb},
    {"D16_UNORM", Format::depth16},
    {"D32_SFLOAT", Format::depth32f},
    {"B10G11R11_UFLOAT_PACK32", Format::r11f_g11f_b10f},
    {"A2B10G10R10_UNORM_PACK32", Format::rgb10_a2},
    {"A2B10G10R10_UINT_PACK32", Format::rgb10_a2ui},
});

}  // namespace crosskern::conformance
