// The host types that stand for a shader's vectors, matrices and arrays. Not part of the API.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <type_traits>

namespace crosskern::detail {

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

/// A vector, matrix or quaternion of glm, known by its members so that glm need not be installed.
/// An index gives a component or a column, in the order of memory.
template <class T>
concept GlmType = std::is_class_v<T> && requires(const T& value) {
  typename T::value_type;
  { T::length() } -> std::integral;
  requires std::is_lvalue_reference_v<decltype(value[0])>;
};

template <class T>
concept Sequence = is_array<T> || std::is_bounded_array_v<T> || GlmType<T>;

template <Sequence T>
constexpr std::size_t length_of(const T& sequence) {
  if constexpr (GlmType<T>) {
    return static_cast<std::size_t>(T::length());
  } else {
    return std::size(sequence);
  }
}

}  // namespace crosskern::detail
