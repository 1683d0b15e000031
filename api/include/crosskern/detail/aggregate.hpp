// Finds the fields of a user's struct, and their names. Not part of the API.
//
// Boost.PFR has names only from 1.84 on, and only for types with external linkage. It also fails to
// compile for many structs that a buffer may hold, and version 1.81 takes gigabytes for a
// large one. So it is left only those with many fields.
#pragma once

#include <array>
#include <boost/pfr/core.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <cstddef>
#include <memory>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace crosskern::detail {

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

template <class T>
constexpr std::string_view spell_type() {
  return __PRETTY_FUNCTION__;
}

// A structured binding that does not fit its struct is a hard error. So the struct is first probed
// with initializers that only declare conversions.

struct AnyField {
  template <class U>
  operator U() const;
};

/// A base class, or what may be an anonymous member. GCC cannot copy an anonymous struct, and Clang
/// calls it so.
template <class U, class Struct>
concept Unbindable =
    std::is_base_of_v<U, Struct> || std::is_union_v<U> || !std::is_copy_constructible_v<U> ||
    spell_type<U>().find("(anonymous struct") != std::string_view::npos;

template <class Struct>
struct UnbindableField {
  template <Unbindable<Struct> U>
  operator U() const;
};

#define CROSSKERN_TOO_MANY_FIELDS 33

/// Whether T can be initialized from `Count` pairs of empty braces and then `Next`. Each pair
/// stands for one whole field, even for a C array.
template <class T, std::size_t Count, class... Next>
constexpr bool takes_initializers() {
#define CROSSKERN_BRACES(z, index, unused) {},
#define CROSSKERN_PROBE(z, count, unused)                      \
  if constexpr (Count == (count)) return requires {            \
      T{BOOST_PP_REPEAT(count, CROSSKERN_BRACES, ) Next{}...}; \
    };
  BOOST_PP_REPEAT(CROSSKERN_TOO_MANY_FIELDS, CROSSKERN_PROBE, )
#undef CROSSKERN_PROBE
#undef CROSSKERN_BRACES
  return false;
}

/// On `unbuilt`, this is no constant expression if a bit-field or packed field has to be copied.
template <std::size_t Count, class T, class Use>
constexpr auto with_fields(const T& value, const Use& use) {
#define CROSSKERN_BIND(z, count, unused)                      \
  if constexpr (Count == (count)) {                           \
    const auto& [BOOST_PP_ENUM_PARAMS(count, field)] = value; \
    return use(BOOST_PP_ENUM_PARAMS(count, field));           \
  }
  BOOST_PP_REPEAT_FROM_TO(1, CROSSKERN_TOO_MANY_FIELDS, CROSSKERN_BIND, )
#undef CROSSKERN_BIND
}

inline constexpr std::size_t too_many_fields = CROSSKERN_TOO_MANY_FIELDS;
#undef CROSSKERN_TOO_MANY_FIELDS

struct IgnoreFields {
  constexpr bool operator()(const auto&...) const { return true; }
};

/// Zero if T cannot be bound.
template <class T, std::size_t Count = 0>
constexpr std::size_t count_bindable_fields() {
  if constexpr (takes_initializers<T, Count, UnbindableField<T>>()) {
    return 0;
  } else if constexpr (takes_initializers<T, Count + 1>()) {
    return count_bindable_fields<T, Count + 1>();
  } else if constexpr (Count == 0 || takes_initializers<T, Count, AnyField>()) {
    return 0;
  } else {
    constexpr bool has_addresses = requires {
      typename std::bool_constant<with_fields<Count>(unbuilt<T>.value, IgnoreFields{})>;
    };
    return has_addresses ? Count : 0;
  }
}

template <class T>
concept TupleLike = requires {
  std::tuple_size<T>::value;
};

/// A struct whose fields can be reached without Boost.PFR.
template <class T>
concept Bindable = std::is_class_v<T> && std::is_aggregate_v<T> &&
                   std::is_default_constructible_v<T> && !TupleLike<T> &&
                   count_bindable_fields<T>() != 0;

template <std::size_t>
using AnyAt = AnyField;

/// Each element of a C array takes an initializer of its own, unless braces stand for the array.
template <class T, std::size_t... I>
constexpr bool takes_values(std::index_sequence<I...>) {
  return requires { T{AnyAt<I>{}...}; };
}
template <class T, std::size_t... Before, std::size_t... After>
constexpr bool takes_braces_between(std::index_sequence<Before...>, std::index_sequence<After...>) {
  return requires { T{AnyAt<Before>{}..., {}, AnyAt<After>{}...}; };
}
template <class T, std::size_t... Before, std::size_t... Inside, std::size_t... After>
constexpr bool takes_list_between(std::index_sequence<Before...>, std::index_sequence<Inside...>,
                                  std::index_sequence<After...>) {
  return requires { T{AnyAt<Before>{}..., {AnyAt<Inside>{}...}, AnyAt<After>{}...}; };
}

/// Whether an array starts at `At` whose `Width` elements each need a value. A field with a
/// constructor may take such a list too, but then leaves room for more initializers.
template <class T, std::size_t Total, std::size_t At, std::size_t Width>
constexpr bool has_array_at() {
  constexpr std::make_index_sequence<At> before;
  constexpr std::make_index_sequence<Width> inside;
  if constexpr (takes_list_between<T>(before, inside,
                                      std::make_index_sequence<Total - At - Width>())) {
    return !takes_list_between<T>(before, inside,
                                  std::make_index_sequence<Total - At - Width + 1>());
  }
  return false;
}

inline constexpr std::size_t too_many_values = 300;

/// The most initializers that T takes, or zero if there are too many.
template <class T, std::size_t Count = 1, bool Took = false>
constexpr std::size_t count_values() {
  constexpr bool takes = takes_values<T>(std::make_index_sequence<Count>());
  if constexpr (Took && !takes) {
    return Count - 1;
  } else if constexpr (Count == too_many_values) {
    return 0;
  } else {
    return count_values<T, Count + 1, takes>();
  }
}

/// How many initializers the field takes that starts at `At`: as many as one pair of braces
/// replaces.
template <class T, std::size_t Total, std::size_t At, std::size_t Width = 1>
constexpr std::size_t values_in_field() {
  if constexpr (At + Width > Total) {
    return 1;
  } else if constexpr (takes_braces_between<T>(std::make_index_sequence<At>(),
                                               std::make_index_sequence<Total - At - Width>())) {
    return Width;
  } else if constexpr (has_array_at<T, Total, At, Width>()) {
    return Width;
  } else {
    return values_in_field<T, Total, At, Width + 1>();
  }
}

/// The fields of a struct that has no default constructor, as that of a typed kernel. Zero if there
/// are too many.
template <class T, std::size_t Total = count_values<T>(), std::size_t At = 0, std::size_t Count = 0>
constexpr std::size_t count_required_fields() {
  if constexpr (Count == too_many_fields) {
    return 0;
  } else if constexpr (At == Total) {
    return Count;
  } else {
    return count_required_fields<T, Total, At + values_in_field<T, Total, At>(), Count + 1>();
  }
}

/// Zero for a struct that is left to Boost.PFR.
template <class T>
constexpr std::size_t count_own_fields() {
  if constexpr (Bindable<T>) {
    return count_bindable_fields<T>();
  } else if constexpr (std::is_aggregate_v<T> && !std::is_default_constructible_v<T> &&
                       !TupleLike<T>) {
    return count_required_fields<T>();
  } else {
    return 0;
  }
}

template <class Struct>
constexpr std::size_t count_fields() {
  if constexpr (count_own_fields<Struct>() != 0) {
    return count_own_fields<Struct>();
  } else {
    return boost::pfr::tuple_size_v<Struct>;
  }
}

template <std::size_t I, class Struct>
constexpr auto address_of_field(const Struct& value) {
  if constexpr (count_own_fields<Struct>() != 0) {
    return with_fields<count_fields<Struct>()>(value, [](const auto&... fields) {
      return std::get<I>(std::tuple(std::addressof(fields)...));
    });
  } else {
    return std::addressof(boost::pfr::get<I>(value));
  }
}

template <class Struct, std::size_t I>
using FieldType =
    std::remove_cvref_t<decltype(*address_of_field<I>(std::declval<const Struct&>()))>;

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

/// The field's address is a template argument, which the compiler spells out in a function's name.
template <class Struct, std::size_t I>
std::string_view field_name() {
  std::string_view text =
      spell_address<Struct, FieldAddress{address_of_field<I>(unbuilt<Struct>.value)}>();
  text = text.substr(0, text.find_last_not_of(")}] ") + 1);
  return text.substr(text.find_last_of(".:") + 1);
}

template <class Struct>
auto field_names() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<std::string_view, sizeof...(I)>{field_name<Struct, I>()...};
  }
  (std::make_index_sequence<count_fields<Struct>()>());
}

template <class Struct, class Visit>
void for_each_field(const Struct& value, const Visit& visit) {
  if constexpr (count_own_fields<Struct>() != 0) {
    with_fields<count_fields<Struct>()>(value, [&](const auto&... each) { (visit(each), ...); });
  } else {
    boost::pfr::for_each_field(value, visit);
  }
}

}  // namespace crosskern::detail
