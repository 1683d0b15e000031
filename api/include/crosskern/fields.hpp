// The field types of a typed kernel's struct.
//
// Resource fields match the shader's resources in order of set and binding; a std::array of them
// matches a descriptor array, and a nested struct fills a uniform block. The other fields (numbers,
// and arrays or glm types for vectors, matrices and arrays) match the push constants in order.
// A field that has one of the shader's names must stand where the shader has it.
// No resource field has a default constructor, so a forgotten one fails to compile.
#pragma once

#include <concepts>
#include <crosskern/buffer.hpp>
#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>
#include <cstddef>
#include <utility>

namespace crosskern {

/// A storage buffer whose elements have T's layout. T = std::byte takes any buffer and any layout.
template <class T, Access A>
struct BufferField {
  BufferField(const Buffer<T>& source) requires(!std::same_as<T, std::byte>) : buffer(source) {}
  BufferField(AnyBuffer source) requires std::same_as<T, std::byte> : buffer(std::move(source)) {}
  AnyBuffer buffer;
};

template <Access A>
struct ImageField {
  ImageField(Image source) : image(std::move(source)) {}
  Image image;
};

template <Access A>
struct TexelField {
  TexelField(AnyBuffer buffer, Format format) : texels{std::move(buffer), format} {}
  TexelField(Texels source) : texels(std::move(source)) {}
  Texels texels;
};

template <class T>
using In = BufferField<T, Access::read>;
template <class T>
using Out = BufferField<T, Access::write>;
template <class T>
using InOut = BufferField<T, Access::read_write>;

/// Storage images. InImage also serves a `texture2D`; a `sampler2D` takes a Sampled field.
using InImage = ImageField<Access::read>;
using OutImage = ImageField<Access::write>;
using InOutImage = ImageField<Access::read_write>;

using InTexels = TexelField<Access::read>;
using OutTexels = TexelField<Access::write>;
using InOutTexels = TexelField<Access::read_write>;

/// A uniform block that a buffer fills, already laid out.
struct InUniforms {
  InUniforms(AnyBuffer source) : buffer(std::move(source)) {}
  AnyBuffer buffer;
};

/// A separate `sampler`.
struct InSampler {
  InSampler(Sampler source) : sampler(source) {}
  Sampler sampler;
};

}  // namespace crosskern
