// Turns a typed kernel's struct into plain data for the core. Not part of the API.
#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <boost/version.hpp>
#include <crosskern/arguments.hpp>
#include <crosskern/fields.hpp>
#include <crosskern/scalar.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#if BOOST_VERSION >= 108400
#include <boost/pfr/core_name.hpp>
#endif

namespace crosskern::detail {

/// One number inside a host type.
struct Leaf {
  Scalar scalar;
  std::uint64_t offset;
};

struct Field {
  enum class Kind : std::uint8_t {
    value,
    block,
    buffer,
    uniforms,
    image,
    sampled,
    sampler,
    texels,
  };
  Kind kind = Kind::value;
  std::string_view name;  ///< Empty where Boost.PFR gives no names.
  Access access = Access::read;
  std::uint32_t count = 1;
  std::size_t element_size = 0;  ///< 0 for a buffer of bytes, whose layout is not checked.
  std::vector<Leaf> leaves;      ///< Of a value, or of a buffer's element.
  std::vector<Field> members;    ///< Of a block.
};

/// A struct's contents: the bindings of its resource fields, and the numbers of the others.
struct FieldValues {
  std::vector<Binding> bindings;
  std::vector<std::byte> numbers;  ///< Unpadded, in order, with a bool as a u32.
};

template <class T>
inline constexpr bool is_array = false;
template <class T, std::size_t N>
inline constexpr bool is_array<std::array<T, N>> = true;

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Half>;

template <Number T>
constexpr Scalar scalar_of() {
  static_assert(sizeof(T) <= 8, "GLSL has no number this wide");
  if constexpr (std::is_enum_v<T>) {
    return scalar_of<std::underlying_type_t<T>>();
  } else if constexpr (std::is_same_v<T, Half>) {
    return Scalar::f16;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? Scalar::f32 : Scalar::f64;
  } else {
    constexpr std::array widths{Scalar::i8, Scalar::i16, Scalar::i32, Scalar::i32, Scalar::i64};
    return static_cast<Scalar>(static_cast<int>(widths[sizeof(T) / 2]) + std::is_unsigned_v<T>);
  }
}

template <class T, class Visit>
void for_each_number(const T& value, const Visit& visit) {
  if constexpr (Number<T>) {
    visit(value);
  } else if constexpr (is_array<T>) {
    for (const auto& item : value) for_each_number(item, visit);
  } else {
    boost::pfr::for_each_field(value, [&](const auto& field) { for_each_number(field, visit); });
  }
}

/// With `widen_bools`, a bool counts as the u32 that it is packed to.
template <class T>
std::vector<Leaf> leaves_of(bool widen_bools) {
  const auto sample = std::make_unique<T>();
  const auto* base = reinterpret_cast<const char*>(sample.get());
  std::vector<Leaf> leaves;
  for_each_number(*sample, [&]<class N>(const N& number) {
    const auto offset = static_cast<std::uint64_t>(reinterpret_cast<const char*>(&number) - base);
    leaves.push_back(
        {widen_bools && std::is_same_v<N, bool> ? Scalar::u32 : scalar_of<N>(), offset});
  });
  return leaves;
}

/// Specialized for each resource field type, with `describe()` and `binding(field)`.
template <class T>
struct ResourceField : std::false_type {};

template <Field::Kind K, Access A = Access::read>
struct PlainResourceField : std::true_type {
  static Field describe() { return {.kind = K, .access = A}; }
};

template <class T, Access A>
struct ResourceField<BufferField<T, A>> : std::true_type {
  static Field describe() {
    Field field{.kind = Field::Kind::buffer, .access = A};
    if constexpr (!std::is_same_v<T, std::byte>) {
      field.element_size = sizeof(T);
      field.leaves = leaves_of<T>(false);
    }
    return field;
  }
  static Binding binding(const BufferField<T, A>& field) { return field.buffer; }
};
template <Access A>
struct ResourceField<ImageField<A>> : PlainResourceField<Field::Kind::image, A> {
  static Binding binding(const ImageField<A>& field) { return field.image; }
};
template <Access A>
struct ResourceField<TexelField<A>> : PlainResourceField<Field::Kind::texels, A> {
  static Binding binding(const TexelField<A>& field) { return field.texels; }
};
template <>
struct ResourceField<Sampled> : PlainResourceField<Field::Kind::sampled> {
  static Binding binding(const Sampled& field) { return field; }
};
template <>
struct ResourceField<InSampler> : PlainResourceField<Field::Kind::sampler> {
  static Binding binding(const InSampler& field) { return field.sampler; }
};
template <>
struct ResourceField<InUniforms> : PlainResourceField<Field::Kind::uniforms> {
  static Binding binding(const InUniforms& field) { return field.buffer; }
};

template <class T>
inline constexpr bool is_resource_array = false;
template <class T, std::size_t N>
inline constexpr bool is_resource_array<std::array<T, N>> = ResourceField<T>::value;

template <class Struct, bool Nested = false>
std::vector<Field> describe_fields();

template <class T, bool Nested>
Field describe_field() {
  if constexpr (ResourceField<T>::value) {
    static_assert(!Nested, "a nested struct fills a uniform block, so it holds only values");
    return ResourceField<T>::describe();
  } else if constexpr (is_resource_array<T>) {
    Field field = describe_field<typename T::value_type, Nested>();
    field.count = std::tuple_size_v<T>;
    return field;
  } else if constexpr (Number<T> || is_array<T> || Nested) {
    return {.leaves = leaves_of<T>(true)};
  } else {
    static_assert(std::is_aggregate_v<T>,
                  "a field is a resource field such as In<T>, a number, a std::array or a struct");
    return {.kind = Field::Kind::block, .members = describe_fields<T, true>()};
  }
}

template <class Struct, bool Nested>
std::vector<Field> describe_fields() {
  std::vector<Field> fields;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (fields.push_back(describe_field<boost::pfr::tuple_element_t<I, Struct>, Nested>()), ...);
#if BOOST_VERSION >= 108400 && BOOST_PFR_CORE_NAME_ENABLED
    ((fields[I].name = boost::pfr::get_name<I, Struct>()), ...);
#endif
  }
  (std::make_index_sequence<boost::pfr::tuple_size_v<Struct>>());
  return fields;
}

template <class T>
void collect_field(const T& field, FieldValues& out) {
  if constexpr (ResourceField<T>::value) {
    out.bindings.push_back(ResourceField<T>::binding(field));
  } else if constexpr (is_resource_array<T>) {
    for (const auto& element : field) collect_field(element, out);
  } else {
    for_each_number(field, [&]<class N>(const N& number) {
      const std::conditional_t<std::is_same_v<N, bool>, std::uint32_t, N> packed = number;
      for (const std::byte byte : std::as_bytes(std::span(&packed, 1))) out.numbers.push_back(byte);
    });
  }
}

template <class Struct>
FieldValues collect_fields(const Struct& arguments) {
  FieldValues out;
  boost::pfr::for_each_field(arguments, [&](const auto& field) { collect_field(field, out); });
  return out;
}

}  // namespace crosskern::detail
