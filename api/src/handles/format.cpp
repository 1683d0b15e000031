#include <array>
#include <crosskern/format.hpp>

#include "support/names.hpp"

namespace crosskern {
namespace {

using enum Scalar;

// In the order of the enumeration.
constexpr auto formats = std::to_array<FormatInfo>({
    {"r32f", f32, 1, f32, 4},
    {"rg32f", f32, 2, f32, 8},
    {"rgba32f", f32, 4, f32, 16},
    {"r16f", f16, 1, f32, 2},
    {"rg16f", f16, 2, f32, 4},
    {"rgba16f", f16, 4, f32, 8},
    {"r8", u8, 1, f32, 1},
    {"rg8", u8, 2, f32, 2},
    {"rgba8", u8, 4, f32, 4},
    {"r16", u16, 1, f32, 2},
    {"rg16", u16, 2, f32, 4},
    {"rgba16", u16, 4, f32, 8},
    {"r8_snorm", i8, 1, f32, 1},
    {"rg8_snorm", i8, 2, f32, 2},
    {"rgba8_snorm", i8, 4, f32, 4},
    {"r16_snorm", i16, 1, f32, 2},
    {"rg16_snorm", i16, 2, f32, 4},
    {"rgba16_snorm", i16, 4, f32, 8},
    {"r8ui", u8, 1, u32, 1},
    {"rg8ui", u8, 2, u32, 2},
    {"rgba8ui", u8, 4, u32, 4},
    {"r16ui", u16, 1, u32, 2},
    {"rg16ui", u16, 2, u32, 4},
    {"rgba16ui", u16, 4, u32, 8},
    {"r32ui", u32, 1, u32, 4},
    {"rg32ui", u32, 2, u32, 8},
    {"rgba32ui", u32, 4, u32, 16},
    {"r8i", i8, 1, i32, 1},
    {"rg8i", i8, 2, i32, 2},
    {"rgba8i", i8, 4, i32, 4},
    {"r16i", i16, 1, i32, 2},
    {"rg16i", i16, 2, i32, 4},
    {"rgba16i", i16, 4, i32, 8},
    {"r32i", i32, 1, i32, 4},
    {"rg32i", i32, 2, i32, 8},
    {"rgba32i", i32, 4, i32, 16},
    {"r11f_g11f_b10f", u32, 1, f32, 4, true},
    {"rgb10_a2", u32, 1, f32, 4, true},
    {"rgb10_a2ui", u32, 1, u32, 4, true},
});

}  // namespace

const FormatInfo& describe(Format format) { return formats.at(static_cast<std::size_t>(format)); }

std::string_view name(Format format) {
  return static_cast<std::size_t>(format) < formats.size() ? describe(format).name : "unknown";
}

std::optional<Format> parse_format(std::string_view text) {
  return support::find_named<Format>(text);
}

}  // namespace crosskern
