#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace crosskern {

/// The number types that buffers and images store.
enum class Scalar : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, bf16 };

std::string_view name(Scalar scalar);
std::optional<Scalar> parse_scalar(std::string_view text);
std::size_t size_of(Scalar scalar);
constexpr bool is_float(Scalar scalar) {
  return scalar == Scalar::f16 || scalar == Scalar::f32 || scalar == Scalar::f64 ||
         scalar == Scalar::bf16;
}
constexpr bool is_signed(Scalar scalar) {
  return is_float(scalar) || scalar == Scalar::i8 || scalar == Scalar::i16 ||
         scalar == Scalar::i32 || scalar == Scalar::i64;
}

/// An IEEE 754 binary16 number, for storage only.
class Half {
 public:
  Half() = default;
  /// Rounds to nearest, ties to even.
  explicit Half(double value);
  explicit operator float() const;

  static constexpr Half from_bits(std::uint16_t bits) {
    Half half;
    half.bits_ = bits;
    return half;
  }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

 private:
  std::uint16_t bits_ = 0;
};

/// A bfloat16, which is the upper half of a float, for storage only.
class BFloat16 {
 public:
  BFloat16() = default;
  /// Rounds to nearest, ties to even.
  explicit BFloat16(double value);
  explicit operator float() const;

  static constexpr BFloat16 from_bits(std::uint16_t bits) {
    BFloat16 number;
    number.bits_ = bits;
    return number;
  }
  [[nodiscard]] constexpr std::uint16_t bits() const { return bits_; }

 private:
  std::uint16_t bits_ = 0;
};

}  // namespace crosskern
