// The numbers in a buffer or image, kept as a recipe until they are needed.
#pragma once

#include <crosskern/format.hpp>
#include <crosskern/interface.hpp>
#include <crosskern/scalar.hpp>
#include <crosskern/value.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace crosskern::conformance {

using Bytes = std::vector<std::byte>;

struct Zeros {};

/// Bytes that repeat to the end. They may also be all of the contents.
struct Pattern {
  Bytes bytes;
};

/// Uniform in [min, max) for floats and [min, max] for integers; the same on every platform.
struct Random {
  std::uint64_t seed = 0;
  Bytes min;  ///< One stored number each.
  Bytes max;
};

using Contents = std::variant<Zeros, Pattern, Random>;

/// [0, 1) for floats, and the type's whole range for integers.
Random default_random(Scalar scalar);

Bytes generate(const Contents& contents, Scalar scalar, std::uint64_t count);

/// Numbers of one type with NumPy's idea of a shape: the last axis varies fastest.
struct Array {
  Scalar scalar = Scalar::u8;
  std::vector<std::uint64_t> shape;
  Bytes bytes;
  /// What each item of a structured array holds. `scalar` is then u8, and `size` the stride.
  std::optional<Member> record;

  [[nodiscard]] std::uint64_t count() const { return bytes.size() / size_of(scalar); }
};

/// The stored number that a shader reads as 1: 255 for rgba8. It is 1 unless the format is
/// normalized.
double unit_of(Format format);
bool is_packed(Format format);

}  // namespace crosskern::conformance
