#pragma once

#include <glad/gl.h>

#include "backend/contract.hpp"

namespace crosskern::gl {

/// With this layout and type, a transfer copies the stored bytes.
struct NativeFormat {
  GLenum internal;
  GLenum layout;
  GLenum type;
};

inline const NativeFormat& native(Format format) {
  // In the order of the enumeration.
  static constexpr std::array<NativeFormat, backend::format_count> formats{{
      {GL_R32F, GL_RED, GL_FLOAT},
      {GL_RG32F, GL_RG, GL_FLOAT},
      {GL_RGBA32F, GL_RGBA, GL_FLOAT},
      {GL_R16F, GL_RED, GL_HALF_FLOAT},
      {GL_RG16F, GL_RG, GL_HALF_FLOAT},
      {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT},
      {GL_R8, GL_RED, GL_UNSIGNED_BYTE},
      {GL_RG8, GL_RG, GL_UNSIGNED_BYTE},
      {GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE},
      {GL_R16, GL_RED, GL_UNSIGNED_SHORT},
      {GL_RG16, GL_RG, GL_UNSIGNED_SHORT},
      {GL_RGBA16, GL_RGBA, GL_UNSIGNED_SHORT},
      {GL_R8_SNORM, GL_RED, GL_BYTE},
      {GL_RG8_SNORM, GL_RG, GL_BYTE},
      {GL_RGBA8_SNORM, GL_RGBA, GL_BYTE},
      {GL_R16_SNORM, GL_RED, GL_SHORT},
      {GL_RG16_SNORM, GL_RG, GL_SHORT},
      {GL_RGBA16_SNORM, GL_RGBA, GL_SHORT},
      {GL_R8UI, GL_RED_INTEGER, GL_UNSIGNED_BYTE},
      {GL_RG8UI, GL_RG_INTEGER, GL_UNSIGNED_BYTE},
      {GL_RGBA8UI, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE},
      {GL_R16UI, GL_RED_INTEGER, GL_UNSIGNED_SHORT},
      {GL_RG16UI, GL_RG_INTEGER, GL_UNSIGNED_SHORT},
      {GL_RGBA16UI, GL_RGBA_INTEGER, GL_UNSIGNED_SHORT},
      {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT},
      {GL_RG32UI, GL_RG_INTEGER, GL_UNSIGNED_INT},
      {GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT},
      {GL_R8I, GL_RED_INTEGER, GL_BYTE},
      {GL_RG8I, GL_RG_INTEGER, GL_BYTE},
      {GL_RGBA8I, GL_RGBA_INTEGER, GL_BYTE},
      {GL_R16I, GL_RED_INTEGER, GL_SHORT},
      {GL_RG16I, GL_RG_INTEGER, GL_SHORT},
      {GL_RGBA16I, GL_RGBA_INTEGER, GL_SHORT},
      {GL_R32I, GL_RED_INTEGER, GL_INT},
      {GL_RG32I, GL_RG_INTEGER, GL_INT},
      {GL_RGBA32I, GL_RGBA_INTEGER, GL_INT},
      {GL_R11F_G11F_B10F, GL_RGB, GL_UNSIGNED_INT_10F_11F_11F_REV},
      {GL_RGB10_A2, GL_RGBA, GL_UNSIGNED_INT_2_10_10_10_REV},
      {GL_RGB10_A2UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT_2_10_10_10_REV},
  }};
  return formats.at(static_cast<std::size_t>(format));
}

}  // namespace crosskern::gl
