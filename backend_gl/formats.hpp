// OpenGL's names for our enumerations.
#pragma once

#include <glad/gl.h>

#include <bit>

#include "backend/contract.hpp"

namespace crosskern::gl {

inline GLenum native(Format format) {
  switch (format) {
    case Format::r32f: return GL_R32F;
    case Format::rg32f: return GL_RG32F;
    case Format::rgba32f: return GL_RGBA32F;
    case Format::r16f: return GL_R16F;
    case Format::rg16f: return GL_RG16F;
    case Format::rgba16f: return GL_RGBA16F;
    case Format::r8: return GL_R8;
    case Format::rg8: return GL_RG8;
    case Format::rgba8: return GL_RGBA8;
    case Format::r16: return GL_R16;
    case Format::rg16: return GL_RG16;
    case Format::rgba16: return GL_RGBA16;
    case Format::r8_snorm: return GL_R8_SNORM;
    case Format::rg8_snorm: return GL_RG8_SNORM;
    case Format::rgba8_snorm: return GL_RGBA8_SNORM;
    case Format::r16_snorm: return GL_R16_SNORM;
    case Format::rg16_snorm: return GL_RG16_SNORM;
    case Format::rgba16_snorm: return GL_RGBA16_SNORM;
    case Format::r8ui: return GL_R8UI;
    case Format::rg8ui: return GL_RG8UI;
    case Format::rgba8ui: return GL_RGBA8UI;
    case Format::r16ui: return GL_R16UI;
    case Format::rg16ui: return GL_RG16UI;
    case Format::rgba16ui: return GL_RGBA16UI;
    case Format::r32ui: return GL_R32UI;
    case Format::rg32ui: return GL_RG32UI;
    case Format::rgba32ui: return GL_RGBA32UI;
    case Format::r8i: return GL_R8I;
    case Format::rg8i: return GL_RG8I;
    case Format::rgba8i: return GL_RGBA8I;
    case Format::r16i: return GL_R16I;
    case Format::rg16i: return GL_RG16I;
    case Format::rgba16i: return GL_RGBA16I;
    case Format::r32i: return GL_R32I;
    case Format::rg32i: return GL_RG32I;
    case Format::rgba32i: return GL_RGBA32I;
    case Format::r11f_g11f_b10f: return GL_R11F_G11F_B10F;
    case Format::rgb10_a2: return GL_RGB10_A2;
    case Format::rgb10_a2ui: return GL_RGB10_A2UI;
    case Format::rgba8_srgb: return GL_SRGB8_ALPHA8;
    case Format::depth16: return GL_DEPTH_COMPONENT16;
    case Format::depth32f: return GL_DEPTH_COMPONENT32F;
  }
  return {};
}

inline GLint native(Address address) {
  switch (address) {
    case Address::clamp_to_edge: return GL_CLAMP_TO_EDGE;
    case Address::clamp_to_border: return GL_CLAMP_TO_BORDER;
    case Address::repeat: return GL_REPEAT;
    case Address::mirrored_repeat: return GL_MIRRORED_REPEAT;
  }
  return {};
}

inline GLint native(DepthTest test) {
  switch (test) {
    case DepthTest::never: return GL_NEVER;
    case DepthTest::less: return GL_LESS;
    case DepthTest::equal: return GL_EQUAL;
    case DepthTest::less_equal: return GL_LEQUAL;
    case DepthTest::greater: return GL_GREATER;
    case DepthTest::not_equal: return GL_NOTEQUAL;
    case DepthTest::greater_equal: return GL_GEQUAL;
    case DepthTest::always: return GL_ALWAYS;
  }
  return {};
}

/// A level's width, height and depth, with `slices` along the axis after the image's last.
inline std::array<GLsizei, 3> sides_of(const backend::ImageShape& shape, std::uint32_t level,
                                       std::uint32_t slices) {
  const Extent extent = shape.extent_of(level);
  std::array sides{extent.width, extent.height, extent.depth};
  if (extent.dimensions < 3) sides[extent.dimensions] = slices;
  return std::bit_cast<std::array<GLsizei, 3>>(sides);
}

/// An integer format, and the layout and type with which a transfer copies its bytes.
struct RawFormat {
  GLenum internal;
  GLenum layout;
  GLenum type;
};

/// The one with texels of the same size, which is what a view needs (OpenGL 4.5, table 8.22).
/// A depth format has no such twin.
inline RawFormat raw(Format format) {
  if (describe(format).depth) {
    return {native(format), GL_DEPTH_COMPONENT,
            format == Format::depth16 ? GLenum{GL_UNSIGNED_SHORT} : GLenum{GL_FLOAT}};
  }
  static constexpr std::array<RawFormat, 5> formats{{
      {GL_R8UI, GL_RED_INTEGER, GL_UNSIGNED_BYTE},
      {GL_R16UI, GL_RED_INTEGER, GL_UNSIGNED_SHORT},
      {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT},
      {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT},
      {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT},
  }};
  return formats.at(std::countr_zero(describe(format).size));
}

}  // namespace crosskern::gl
