#pragma once

#include <concepts>
#include <crosskern/detail/sequence.hpp>
#include <crosskern/scalar.hpp>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace crosskern {

/// A number or a nested list of numbers, converted to the shader's type where it is used.
///
/// Vectors and arrays are lists, matrices are lists of columns, and structs are lists of members.
/// One flat list of all the numbers in that order serves too. A number that the shader's type
/// cannot hold (-1 for a uint, 2.5 for an int) is an error; floats round to nearest.
class Value {
 public:
  using List = std::vector<Value>;
  using Storage = std::variant<bool, std::int64_t, std::uint64_t, double, List>;

  template <std::integral T>
  Value(T number) {
    if constexpr (std::same_as<T, bool>) {
      storage_ = number;
    } else if constexpr (std::signed_integral<T>) {
      storage_ = std::int64_t{number};
    } else {
      storage_ = std::uint64_t{number};
    }
  }
  template <std::floating_point T>
  Value(T number) : storage_(static_cast<double>(number)) {}
  Value(Half number) : Value(static_cast<float>(number)) {}
  Value(BFloat16 number) : Value(static_cast<float>(number)) {}
  Value(std::initializer_list<Value> items) : storage_(List(items)) {}
  template <class T>
  Value(const std::vector<T>& items) : storage_(List(items.begin(), items.end())) {}
  /// A std::array, a C array or a glm type.
  template <detail::Sequence T>
  requires(!std::is_convertible_v<const T&, const char*>) Value(const T& items) {
    List list;
    for (std::size_t i = 0; i < detail::length_of(items); ++i) list.emplace_back(items[i]);
    storage_ = std::move(list);
  }

  [[nodiscard]] const Storage& get() const { return storage_; }

 private:
  Storage storage_;
};

/// As written in a case file: `3`, `true`, `[1.5, 2.0]`.
std::string to_string(const Value& value);

/// Specialization constants by name, or by id in decimal: `{{"TILE", 16}, {"0", 64}}`.
using Constants = std::map<std::string, Value>;

}  // namespace crosskern
