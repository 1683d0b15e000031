#pragma once

#include <glad/gl.h>

#include <bit>

#include "backend/contract.hpp"

namespace crosskern::gl {

inline GLenum native(Format format) {
  // In the order of the enumeration.
  static constexpr auto formats = std::to_array<GLenum>({
      GL_R32F,           GL_RG32F,        GL_RGBA32F,     GL_R16F,
      GL_RG16F,          GL_RGBA16F,      GL_R8,          GL_RG8,
      GL_RGBA8,          GL_R16,          GL_RG16,        GL_RGBA16,
      GL_R8_SNORM,       GL_RG8_SNORM,    GL_RGBA8_SNORM, GL_R16_SNORM,
      GL_RG16_SNORM,     GL_RGBA16_SNORM, GL_R8UI,        GL_RG8UI,
      GL_RGBA8UI,        GL_R16UI,        GL_RG16UI,      GL_RGBA16UI,
      GL_R32UI,          GL_RG32UI,       GL_RGBA32UI,    GL_R8I,
      GL_RG8I,           GL_RGBA8I,       GL_R16I,        GL_RG16I,
      GL_RGBA16I,        GL_R32I,         GL_RG32I,       GL_RGBA32I,
      GL_R11F_G11F_B10F, GL_RGB10_A2,     GL_RGB10_A2UI,
  });
  return formats.at(static_cast<std::size_t>(format));
}

/// An integer format, and the layout and type with which a transfer copies its bytes.
struct RawFormat {
  GLenum internal;
  GLenum layout;
  GLenum type;
};

/// The one with texels of the same size, which is what a view needs (OpenGL 4.5, table 8.22).
inline const RawFormat& raw(Format format) {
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
