#include <algorithm>
#include <bit>
#include <cmath>
#include <crosskern/scalar.hpp>
#include <limits>

#include "support/names.hpp"

namespace crosskern {
namespace {

constexpr int half_infinity = 0x7c00;
constexpr int half_nan = 0x7e00;
constexpr int half_sign = 0x8000;

}  // namespace

std::string_view name(Scalar scalar) {
  switch (scalar) {
    case Scalar::i8: return "i8";
    case Scalar::u8: return "u8";
    case Scalar::i16: return "i16";
    case Scalar::u16: return "u16";
    case Scalar::i32: return "i32";
    case Scalar::u32: return "u32";
    case Scalar::i64: return "i64";
    case Scalar::u64: return "u64";
    case Scalar::f16: return "f16";
    case Scalar::f32: return "f32";
    case Scalar::f64: return "f64";
    case Scalar::bf16: return "bf16";
  }
  return "unknown";
}

std::optional<Scalar> parse_scalar(std::string_view text) {
  return support::find_named<Scalar>(text);
}

std::size_t size_of(Scalar scalar) {
  using enum Scalar;
  if (scalar == i8 || scalar == u8) return 1;
  if (scalar == i16 || scalar == u16 || scalar == f16 || scalar == bf16) return 2;
  return scalar == i32 || scalar == u32 || scalar == f32 ? 4 : 8;
}

Half::Half(double value) {
  const double magnitude = std::abs(value);
  int bits = 0;
  if (std::isnan(value)) {
    bits = half_nan;
  } else if (magnitude >= 65520.0) {
    bits = half_infinity;
  } else if (magnitude > 0) {
    // A significand that rounds up to 2048 carries into the exponent, as it should.
    const int exponent = std::max(std::ilogb(magnitude), -14);
    bits = ((exponent + 14) << 10) +
           static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  }
  bits_ = static_cast<std::uint16_t>(bits | (std::signbit(value) ? half_sign : 0));
}

Half::operator float() const {
  const int exponent = (bits_ >> 10) & 31;
  const int fraction = bits_ & 1023;
  float magnitude = 0;
  if (exponent == 31) {
    using Limits = std::numeric_limits<float>;
    magnitude = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  } else {
    const int significand = exponent == 0 ? fraction : fraction + 1024;
    magnitude = std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 25);
  }
  return (bits_ & half_sign) != 0 ? -magnitude : magnitude;
}

BFloat16::BFloat16(double value) {
  if (std::isfinite(value) && value != 0) {
    const int last_digit = std::max(std::ilogb(value), -126) - 7;
    value = std::ldexp(std::nearbyint(std::ldexp(value, -last_digit)), last_digit);
    if (std::abs(value) >= 0x1p128) value *= std::numeric_limits<double>::infinity();
  }
  bits_ =
      static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U);
}

BFloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits_} << 16U); }

}  // namespace crosskern
