// Turns a typed kernel's struct into plain data for the core. Not part of the API.
#pragma once

#include <array>
#include <crosskern/arguments.hpp>
#include <crosskern/detail/element.hpp>
#include <crosskern/fields.hpp>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace crosskern::detail {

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
  std::string_view name;
  Access access = Access::read;
  std::uint32_t count = 1;
  Element element;             ///< Of a value or a buffer. Empty for a buffer of bytes.
  std::vector<Field> members;  ///< Of a block.
};

/// A struct's contents: the bindings of its resource fields, and the numbers of the others.
struct FieldValues {
  std::vector<Binding> bindings;
  std::vector<std::byte> numbers;  ///< Unpadded, in order, with a bool as a u32.
};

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
    if constexpr (!std::is_same_v<T, std::byte>)
      field.element = describe_element<Purpose::typed_buffer, T>();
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
template <class T, std::size_t N>
inline constexpr bool is_resource_array<T[N]> = ResourceField<T>::value;

template <class Struct, bool Nested = false>
std::vector<Field> describe_fields();

template <class T, bool Nested>
Field describe_field() {
  if constexpr (ResourceField<T>::value) {
    static_assert(!Nested, "a nested struct fills a uniform block, so it holds only values");
    return ResourceField<T>::describe();
  } else if constexpr (is_resource_array<T>) {
    using Item = std::remove_cvref_t<decltype(std::declval<T&>()[0])>;
    Field field = describe_field<Item, Nested>();
    field.count = sizeof(T) / sizeof(Item);
    return field;
  } else if constexpr (Number<T> || Sequence<T> || Nested) {
    return {.element = describe_element<Purpose::value, T>()};
  } else {
    static_assert(
        std::is_aggregate_v<T>,
        "a field is a resource field such as In<T>, a number, an array, a glm type or a struct");
    return {.kind = Field::Kind::block, .members = describe_fields<T, true>()};
  }
}

template <class Struct, bool Nested>
std::vector<Field> describe_fields() {
  std::vector<Field> fields;
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    (fields.push_back(describe_field<FieldType<Struct, I>, Nested>()), ...);
    ((fields[I].name = field_name<Struct, I>()), ...);
  }
  (std::make_index_sequence<count_fields<Struct>()>());
  return fields;
}

template <class T>
void collect_field(const T& field, FieldValues& out) {
  if constexpr (ResourceField<T>::value) {
    out.bindings.push_back(ResourceField<T>::binding(field));
  } else if constexpr (Number<T>) {
    const std::conditional_t<std::is_same_v<T, bool>, std::uint32_t, T> packed = field;
    for (const std::byte byte : std::as_bytes(std::span(&packed, 1))) out.numbers.push_back(byte);
  } else if constexpr (Sequence<T>) {
    for (std::size_t i = 0; i < length_of(field); ++i) collect_field(field[i], out);
  } else {
    for_each_field(field, [&](const auto& each) { collect_field(each, out); });
  }
}

/// A dispatch's arguments, whether they are a typed kernel's struct or go by name. It refers to
/// them.
struct Given {
  Given(const Arguments& arguments) : named(&arguments) {}
  template <class Struct>
  Given(const Struct& arguments)
      : fields(&arguments), collect([](const void* from, FieldValues& out) {
          collect_field(*static_cast<const Struct*>(from), out);
        }) {}

  const Arguments* named = nullptr;
  const void* fields = nullptr;
  void (*collect)(const void* fields, FieldValues& out) = nullptr;
};

}  // namespace crosskern::detail
