#include <algorithm>
#include <array>
#include <cmath>
#include <crosskern/scalar.hpp>
#include <limits>

namespace crosskern {
namespace {

constexpr std::array<std::string_view, 11> names{"i8",  "u8",  "i16", "u16", "i32", "u32",
                                                 "i64", "u64", "f16", "f32", "f64"};
constexpr std::array<std::size_t, 11> sizes{1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};

constexpr int half_infinity = 0x7c00;
constexpr int half_nan = 0x7e00;
constexpr int half_sign = 0x8000;

}  // namespace

std::string_view name(Scalar scalar) { return names.at(static_cast<std::size_t>(scalar)); }

std::optional<Scalar> parse_scalar(std::string_view text) {
  const auto* found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Scalar>(found - names.begin());
}

std::size_t size_of(Scalar scalar) { return sizes.at(static_cast<std::size_t>(scalar)); }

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

}  // namespace crosskern
