#include <array>
#include <crosskern/format.hpp>
#include <utility>

#include "support/names.hpp"

namespace crosskern {
namespace {

using enum Scalar;

constexpr auto rows = std::to_array<std::pair<Format, FormatInfo>>({
    {Format::r32f, {"r32f", f32, 1, f32, 4}},
    {Format::rg32f, {"rg32f", f32, 2, f32, 8}},
    {Format::rgba32f, {"rgba32f", f32, 4, f32, 16}},
    {Format::r16f, {"r16f", f16, 1, f32, 2}},
    {Format::rg16f, {"rg16f", f16, 2, f32, 4}},
    {Format::rgba16f, {"rgba16f", f16, 4, f32, 8}},
    {Format::r8, {"r8", u8, 1, f32, 1}},
    {Format::rg8, {"rg8", u8, 2, f32, 2}},
    {Format::rgba8, {"rgba8", u8, 4, f32, 4}},
    {Format::r16, {"r16", u16, 1, f32, 2}},
    {Format::rg16, {"rg16", u16, 2, f32, 4}},
    {Format::rgba16, {"rgba16", u16, 4, f32, 8}},
    {Format::r8_snorm, {"r8_snorm", i8, 1, f32, 1}},
    {Format::rg8_snorm, {"rg8_snorm", i8, 2, f32, 2}},
    {Format::rgba8_snorm, {"rgba8_snorm", i8, 4, f32, 4}},
    {Format::r16_snorm, {"r16_snorm", i16, 1, f32, 2}},
    {Format::rg16_snorm, {"rg16_snorm", i16, 2, f32, 4}},
    {Format::rgba16_snorm, {"rgba16_snorm", i16, 4, f32, 8}},
    {Format::r8ui, {"r8ui", u8, 1, u32, 1}},
    {Format::rg8ui, {"rg8ui", u8, 2, u32, 2}},
    {Format::rgba8ui, {"rgba8ui", u8, 4, u32, 4}},
    {Format::r16ui, {"r16ui", u16, 1, u32, 2}},
    {Format::rg16ui, {"rg16ui", u16, 2, u32, 4}},
    {Format::rgba16ui, {"rgba16ui", u16, 4, u32, 8}},
    {Format::r32ui, {"r32ui", u32, 1, u32, 4}},
    {Format::rg32ui, {"rg32ui", u32, 2, u32, 8}},
    {Format::rgba32ui, {"rgba32ui", u32, 4, u32, 16}},
    {Format::r8i, {"r8i", i8, 1, i32, 1}},
    {Format::rg8i, {"rg8i", i8, 2, i32, 2}},
    {Format::rgba8i, {"rgba8i", i8, 4, i32, 4}},
    {Format::r16i, {"r16i", i16, 1, i32, 2}},
    {Format::rg16i, {"rg16i", i16, 2, i32, 4}},
    {Format::rgba16i, {"rgba16i", i16, 4, i32, 8}},
    {Format::r32i, {"r32i", i32, 1, i32, 4}},
    {Format::rg32i, {"rg32i", i32, 2, i32, 8}},
    {Format::rgba32i, {"rgba32i", i32, 4, i32, 16}},
    {Format::r11f_g11f_b10f, {"r11f_g11f_b10f", u32, 1, f32, 4, true}},
    {Format::rgb10_a2, {"rgb10_a2", u32, 1, f32, 4, true}},
    {Format::rgb10_a2ui, {"rgb10_a2ui", u32, 1, u32, 4, true}},
    {Format::rgba8_srgb, {"rgba8_srgb", u8, 4, f32, 4}},
    {Format::depth16, {"depth16", u16, 1, f32, 2, false, true}},
    {Format::depth32f, {"depth32f", f32, 1, f32, 4, false, true}},
});

// By each format's number, since the reference asks for every texel.
constexpr auto formats = [] {
  std::array<FormatInfo, rows.size()> by_number{};
  for (const auto& [format, info] : rows) by_number.at(static_cast<std::size_t>(format)) = info;
  return by_number;
}();

}  // namespace

const FormatInfo& describe(Format format) { return formats.at(static_cast<std::size_t>(format)); }

std::string_view name(Format format) {
  return static_cast<std::size_t>(format) < formats.size() ? describe(format).name : "unknown";
}

std::optional<Format> parse_format(std::string_view text) {
  return support::find_named<Format>(text);
}

}  // namespace crosskern
