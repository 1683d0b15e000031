// Describes a host type's numbers and the names of its fields, so that the core can hold it against
// a shader's type. Not part of the API.
#pragma once

#include <array>
#include <bit>
#include <crosskern/detail/aggregate.hpp>
#include <crosskern/detail/sequence.hpp>
#include <crosskern/scalar.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

namespace crosskern::detail {

/// One number inside a type, or some bytes whose meaning is not known.
struct Leaf {
  Scalar scalar;
  std::uint64_t offset;
  std::uint64_t unknown_bytes = 0;  ///< If there are any, `scalar` means nothing.
  std::uint8_t row = 0;             ///< In a matrix, from 1. It is 0 in any other type.
  std::uint8_t column = 0;
};

/// A struct's field, at any depth inside a type.
struct Name {
  std::string_view text;
  std::uint64_t leaf;  ///< The index of its first number.
};

struct Element {
  std::size_t size = 0;
  std::vector<Leaf> leaves;  ///< In order of their offsets.
  std::vector<Name> names;
};

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Half> ||
    std::is_same_v<T, BFloat16>;

template <Number T>
constexpr Scalar scalar_of() {
  static_assert(sizeof(T) <= 8, "GLSL has no number this wide");
  if constexpr (std::is_enum_v<T>) {
    return scalar_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, Half>) {
    return Scalar::f16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return Scalar::bf16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;
  } else {
    using enum Scalar;
    constexpr auto widths =
        std::is_unsigned_v<T> ? std::array{u8, u16, u32, u64} : std::array{i8, i16, i32, i64};
    return widths[std::countr_zero(sizeof(T))];
  }
}

/// What element_of() can look into.
template <class T>
concept Known = (Number<T> && sizeof(T) <= 8 && !std::is_same_v<T, std::byte> &&
                 !std::is_same_v<T, char>) ||
                Sequence<T> || Bindable<T>;

/// The items of an array after this many are taken to be like those before them.
inline constexpr std::size_t most_compared_items = 1024;

enum class Purpose : std::uint8_t {
  value,         ///< Every number is found, and a bool counts as the u32 that it is packed to.
  typed_buffer,  ///< Every number is found.
  any_memory,    ///< Any type compiles. A part that is not Known becomes unknown bytes.
};

template <Purpose For, class T>
void describe_part(const T& part, std::uintptr_t base, Element& element) {
  const std::uint64_t offset = reinterpret_cast<std::uintptr_t>(std::addressof(part)) - base;
  if constexpr (For == Purpose::any_memory && !Known<T>) {
    if constexpr (!std::is_empty_v<T> && !std::is_unbounded_array_v<T>)
      element.leaves.push_back({Scalar::u8, offset, sizeof(T)});
  } else if constexpr (Number<T>) {
    const bool widened = For == Purpose::value && std::is_same_v<T, bool>;
    element.leaves.push_back({widened ? Scalar::u32 : scalar_of<T>(), offset});
  } else if constexpr (Sequence<T>) {
    for (std::size_t i = 0; i < length_of(part); ++i) {
      if (For == Purpose::any_memory && i == most_compared_items) {
        const std::size_t done = i * sizeof part[0];
        element.leaves.push_back({Scalar::u8, offset + done, sizeof(T) - done});
        break;
      }
      describe_part<For>(part[i], base, element);
      if constexpr (GlmType<T> && GlmType<std::remove_cvref_t<decltype(part[i])>>) {
        auto leaf = element.leaves.rbegin();
        for (auto row = static_cast<std::uint8_t>(length_of(part[i])); row > 0; --row, ++leaf) {
          leaf->row = row;
          leaf->column = static_cast<std::uint8_t>(i + 1);
        }
      }
    }
  } else {
    static const auto names = field_names<T>();
    std::size_t index = 0;
    for_each_field(part, [&](const auto& field) {
      element.names.push_back({names[index++], element.leaves.size()});
      describe_part<For>(field, base, element);
    });
  }
}

template <Purpose For, class T>
Element describe_element() {
  struct Sample {
    T value;
  };
  const auto sample = std::make_unique<Sample>();
  Element element{sizeof(T), {}, {}};
  describe_part<For>(sample->value, reinterpret_cast<std::uintptr_t>(sample.get()), element);
  return element;
}

/// What is known of the elements of a buffer, or of what is written to an image.
template <class T>
const Element& element_of() {
  static const Element element = [] {
    if constexpr (Known<T> && std::is_default_constructible_v<T>) {
      return describe_element<Purpose::any_memory, T>();
    } else {
      return Element{sizeof(T), {}, {}};
    }
  }();
  return element;
}

}  // namespace crosskern::detail
