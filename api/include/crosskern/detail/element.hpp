// Describes a host type's numbers and the names of its fields, so that the core can hold it against
// a shader's type. Not part of the API.
#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <crosskern/scalar.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace crosskern::detail {

/// One number inside a type.
struct Leaf {
  Scalar scalar;
  std::uint64_t offset;
};

/// A struct's field, at any depth inside a type.
struct Name {
  std::string_view text;
  std::uint64_t leaf;  ///< The index of its first number.
};

struct Element {
  std::size_t size = 0;
  std::vector<Leaf> leaves;  ///< Empty for raw bytes, and for a type that cannot be looked into.
  std::vector<Name> names;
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

// Field names. Boost.PFR has them only from 1.84 on, and only for types with external linkage. Here
// a field's address is a template argument, which the compiler spells out in a function's name.

/// Room for a T that is never constructed.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}
  char nothing;
  T value;
};
template <class T>
inline const Unbuilt<T> unbuilt;

/// Clang before 17 takes the address of a field as a template argument only inside a struct.
template <class T>
struct FieldAddress {
  const T* pointer;
};
template <class T>
FieldAddress(const T*) -> FieldAddress<T>;

template <class Struct, auto Address>
constexpr const char* spell_address() {
  return __PRETTY_FUNCTION__;
}

template <class Struct, std::size_t I>
constexpr auto address_of_field() {
  return FieldAddress{std::addressof(boost::pfr::get<I>(unbuilt<Struct>.value))};
}

template <class Struct, std::size_t I>
std::string_view field_name() {
  std::string_view text = spell_address<Struct, address_of_field<Struct, I>()>();
  text = text.substr(0, text.find_last_not_of(")}] ") + 1);
  return text.substr(text.find_last_of(".:") + 1);
}

template <class Struct>
auto field_names() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<std::string_view, sizeof...(I)>{field_name<Struct, I>()...};
  }
  (std::make_index_sequence<boost::pfr::tuple_size_v<Struct>>());
}

/// Calls `visit` with each number in order, and `enter` with the name of each field on the way.
template <class T, class Visit, class Enter = std::nullptr_t>
void for_each_number(const T& value, const Visit& visit, const Enter& enter = nullptr) {
  if constexpr (Number<T>) {
    visit(value);
  } else if constexpr (is_array<T> || std::is_array_v<T>) {
    for (const auto& item : value) for_each_number(item, visit, enter);
  } else {
    [[maybe_unused]] std::size_t index = 0;
    boost::pfr::for_each_field(value, [&](const auto& field) {
      if constexpr (!std::is_null_pointer_v<Enter>) {
        static const auto names = field_names<T>();
        enter(names[index++]);
      }
      for_each_number(field, visit, enter);
    });
  }
}

/// With `widen_bools`, a bool counts as the u32 that it is packed to.
template <class T>
Element describe_element(bool widen_bools) {
  const auto sample = std::make_unique<T>();
  const auto base = reinterpret_cast<std::uintptr_t>(sample.get());
  Element element{sizeof(T), {}, {}};
  for_each_number(
      *sample,
      [&]<class N>(const N& number) {
        element.leaves.push_back(
            {widen_bools && std::is_same_v<N, bool> ? Scalar::u32 : scalar_of<N>(),
             reinterpret_cast<std::uintptr_t>(&number) - base});
      },
      [&](std::string_view name) {
        element.names.push_back({name, element.leaves.size()});
      });
  return element;
}

// A buffer may hold any trivially copyable type, and Boost.PFR fails to compile for some of those.
// So a struct is first probed with initializers that only declare conversions.

template <class T>
constexpr bool is_plain();

template <std::size_t>
struct AnyField {
  template <class U>
  operator U() const;
};
/// Initializes only a base class of Struct, or a field that is not plain.
template <class Struct>
struct OddField {
  template <class U>
  requires(std::is_base_of_v<U, Struct> || !is_plain<U>()) operator U() const;
};

/// Each element of a C array counts. It stops just above `Most`.
template <class T, std::size_t Most, std::size_t... I>
constexpr std::size_t count_initializers() {
  if constexpr (sizeof...(I) <= Most && requires { T{AnyField<I>{}..., AnyField<0>{}}; }) {
    return count_initializers<T, Most, I..., sizeof...(I)>();
  } else {
    return sizeof...(I);
  }
}

/// Empty braces stand for a whole C array, which leaves too many initializers after them.
template <class T, std::size_t... Before, std::size_t... After>
constexpr bool has_plain_field(std::index_sequence<Before...>, std::index_sequence<After...>) {
  return requires { T{AnyField<Before>{}..., {}, AnyField<After>{}...}; }
  &&!requires { T{AnyField<Before>{}..., OddField<T>{}}; };
}

inline constexpr std::size_t most_probed_fields = 32;

/// On `unbuilt`, this is no constant expression if a bit-field or packed field has to be copied.
template <std::size_t Count, class T>
constexpr bool refer_to_fields(const T& value) {
  constexpr auto refer = [](const auto&...) { return true; };
#define CROSSKERN_REFER(z, count, unused)                     \
  if constexpr (Count == (count)) {                           \
    const auto& [BOOST_PP_ENUM_PARAMS(count, field)] = value; \
    return refer(BOOST_PP_ENUM_PARAMS(count, field));         \
  }
  BOOST_PP_REPEAT_FROM_TO(1, 33, CROSSKERN_REFER, )  // Up to most_probed_fields.
#undef CROSSKERN_REFER
}

template <class T, std::size_t... I>
constexpr bool has_plain_fields(std::index_sequence<I...>) {
  constexpr std::size_t count = sizeof...(I);
  if constexpr (count > 0 && count <= most_probed_fields &&
                (has_plain_field<T>(std::make_index_sequence<I>(),
                                    std::make_index_sequence<count - I - 1>()) &&
                 ...)) {
    return requires { typename std::bool_constant<refer_to_fields<count>(unbuilt<T>.value)>; };
  } else {
    return false;
  }
}

/// Whether T is made only of numbers, std::arrays and structs without bases.
template <class T>
constexpr bool is_plain() {
  if constexpr (Number<T>) {
    return sizeof(T) <= 8;
  } else if constexpr (is_array<T>) {
    return is_plain<typename T::value_type>();
  } else if constexpr (std::is_class_v<T> && std::is_aggregate_v<T> &&
                       std::is_standard_layout_v<T> && std::is_default_constructible_v<T>) {
    return has_plain_fields<T>(
        std::make_index_sequence<count_initializers<T, most_probed_fields>()>());
  } else {
    return false;
  }
}

/// What is known of the elements of a buffer, or of what is written to an image.
template <class T>
const Element& element_of() {
  static const Element element = [] {
    if constexpr (!std::is_same_v<T, std::byte> && !std::is_same_v<T, char> && is_plain<T>()) {
      return describe_element<T>(false);
    } else {
      return Element{sizeof(T), {}, {}};
    }
  }();
  return element;
}

}  // namespace crosskern::detail
