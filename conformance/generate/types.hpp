// The types of a random shader, their values, and where a block keeps them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "support/round.hpp"

namespace crosskern::conformance::generate {

/// One number, extended from its own width. The floats of the tree are small whole numbers, on
/// which every device is exact, so they are integers here too.
using Cell = std::int64_t;
/// The numbers of a value, one after the other. A matrix goes by columns.
using Cells = std::vector<Cell>;

struct Number {
  enum Kind : std::uint8_t { boolean = 1, sint = 2, uint = 4, real = 8 };

  Kind kind = uint;
  unsigned bits = 32;

  bool operator==(const Number&) const = default;
  [[nodiscard]] bool is_integer() const { return kind == sint || kind == uint; }
  /// What is left of a result in this type.
  [[nodiscard]] Cell wrap(std::uint64_t result) const;
  [[nodiscard]] bool less(Cell a, Cell b) const;
  /// The bits that memory holds.
  [[nodiscard]] std::uint64_t stored(Cell cell) const;
};

inline constexpr Number boolean{Number::boolean};
inline constexpr Number i32{Number::sint};
inline constexpr Number u32{Number::uint};
inline constexpr Number f32{Number::real};

struct Type {
  enum Shape : std::uint8_t { scalar, vector, matrix, array, structure };

  Shape shape = scalar;
  std::string name;
  Number number;                   ///< Of a scalar, vector or matrix.
  std::vector<const Type*> parts;  ///< Each component, column, element or member.
  unsigned cells = 1;

  [[nodiscard]] bool is_plain() const { return shape == scalar || shape == vector; }
  [[nodiscard]] unsigned count() const { return static_cast<unsigned>(parts.size()); }
  /// The first cell of a part.
  [[nodiscard]] unsigned start_of(unsigned part) const;
  [[nodiscard]] std::vector<Number> numbers() const;
};

/// Owns the types, so that equal ones have one address.
class Types {
 public:
  /// A scalar or a vector.
  const Type* plain(Number number, unsigned count = 1);
  const Type* matrix(Number number, unsigned columns, unsigned rows);
  const Type* array(const Type* element, unsigned count);
  /// Its members are called m0, m1 and so on.
  const Type* structure(const std::string& name, std::vector<const Type*> members);

 private:
  const Type* keep(Type type);
  std::map<std::string, Type> types_;
};

std::string glsl_literal(const Type& type, std::span<const Cell> cells);
std::string toml_literal(const Type& type, std::span<const Cell> cells);

inline unsigned round_up(unsigned offset, unsigned step) {
  return static_cast<unsigned>(support::round_up(offset, step));
}

/// The rules of the GLSL specification, worked out here so that they test the compiler's.
struct Layout {
  enum Rules : std::uint8_t { std140, std430, scalar };

  Rules rules = std430;
  bool row_major = false;

  [[nodiscard]] const char* name() const;
  [[nodiscard]] unsigned alignment(const Type& type) const;
  /// Adds the offset of each cell of a value at `offset`, and returns the offset of its end.
  unsigned place(const Type& type, unsigned offset, std::vector<unsigned>& offsets) const;
};

}  // namespace crosskern::conformance::generate
