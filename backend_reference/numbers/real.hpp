// Floats that carry the range which Vulkan's precision rules allow.
//
// The rules are those of "Precision and Operation of SPIR-V Instructions" in the Vulkan
// specification. "Correctly rounded" there allows either neighbour, so it costs one ULP. Without
// `precise`, a driver may also fuse and rearrange, and it may always flush denormals.
#pragma once

#include <bit>
#include <cmath>

#include "backend_reference/numbers/cell.hpp"

namespace crosskern::reference {

/// How floats of one type behave in one instruction.
struct Rules {
  Number number = f32;
  int digits = 24;
  double epsilon = 0x1p-23;         ///< The relative error of a correctly rounded result.
  double coarse_epsilon = 0x1p-23;  ///< One ULP of a function, which for doubles is a float's.
  double smallest = 0x1p-126;       ///< Normal number.
  double largest = 0x1.fffffep127;
  bool precise = false;
  bool toward_zero = false;
  bool flushes = false;  ///< The shader asks for denormals to be flushed.

  static Rules of(Number number);
};

double from_half(std::uint64_t bits);
/// Rounds to nearest even, for a format with that many digits and that smallest normal number.
double round_to(double exact, int digits, double smallest);
/// The number must be a half.
std::uint64_t to_half(double value);

inline double to_double(std::uint64_t bits, Number number) {
  if (number.width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (number == bf16) return to_double(bits << 16U, f32);
  return number.width == 64 ? std::bit_cast<double>(bits) : from_half(bits);
}

/// The value must be one of that type.
inline std::uint64_t to_bits(double value, Number number) {
  if (number.width == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (number == bf16) return to_bits(value, f32) >> 16U;
  return number.width == 64 ? std::bit_cast<std::uint64_t>(value) : to_half(value);
}

double round_slowly(double exact, const Rules& rules);
inline double round(double exact, const Rules& rules) {
  const bool is_usual = rules.number.width == 32 && !rules.toward_zero && !rules.flushes;
  return is_usual ? static_cast<float>(exact) : round_slowly(exact, rules);
}

/// A Cell that is unpacked for arithmetic.
struct Real {
  double value = 0;
  double low = 0;
  double high = 0;
  double magnitude = 0;
  double least = 0;  ///< Of a product: the smallest size that some of its factors make. Else 0.
  std::uint32_t terms = 1;
  int grain = 0;
  Doubt doubt = 0;
  const Rules* rules = nullptr;

  Real() = default;
  /// An exact number.
  Real(double number, const Rules& how)
      : value(number), low(number), high(number), magnitude(std::abs(number)), rules(&how) {}
  Real(const Cell& cell, const Rules& how)
      : value(to_double(cell.bits, how.number)),
        low(value - cell.below),
        high(value + cell.above),
        magnitude(cell.terms > 1 ? cell.magnitude : size()),
        least(cell.terms > 1 ? 0 : cell.magnitude),
        terms(std::max<std::uint32_t>(cell.terms, 1)),
        grain(cell.grain),
        doubt(cell.doubt),
        rules(&how) {
    allow_flush();
  }

  [[nodiscard]] Cell cell() const {
    Cell cell{.bits = to_bits(value, rules->number),
              .doubt = doubt,
              .magnitude = static_cast<float>(terms > 1 ? magnitude : least),
              .terms = static_cast<std::uint16_t>(terms),
              .grain = static_cast<std::int16_t>(grain)};
    if (low < high) {
      cell.below = round_up(value - low);
      cell.above = round_up(high - value);
      if (std::isinf(cell.below + cell.above))
        cell = {.bits = cell.bits, .doubt = doubt | by_range};
    }
    return cell;
  }

  [[nodiscard]] bool is_point() const { return low == high; }
  [[nodiscard]] bool is_zero() const { return low == 0 && high == 0; }
  [[nodiscard]] bool may_be_zero() const { return low <= 0 && high >= 0; }
  /// The largest absolute value in the range.
  [[nodiscard]] double size() const { return std::max(std::abs(low), std::abs(high)); }

  void allow_flush() {
    if (low > 0 && low < rules->smallest) low = 0;
    if (high < 0 && high > -rules->smallest) high = 0;
  }

 private:
  static float round_up(double distance) {
    if (distance <= 0) return 0;
    return static_cast<float>(std::max(distance * (1 + 0x1p-22), 0x1p-149));
  }
};

/// A result whose true value is `exact`, and lies between `low` and `high` for other legal
/// operands. The operation may be off by `error`. A NaN or an overflow is undecided, since Vulkan
/// lets a driver assume that there is none.
Real bounded(double exact, double low, double high, double error, Doubt doubt, const Rules& rules);
/// The same for a function that may be off by a number of ULPs.
Real within_ulps(double exact, double low, double high, double ulps, Doubt doubt,
                 const Rules& rules);
/// For a function whose precision is "inherited from" a formula.
Real inherit(double exact, const Real& formula);
/// Has the value of `a`, and a range that holds both.
Real either(Real a, const Real& b);
Real with_doubt(Real x, Doubt doubt);
/// The correctly rounded number of another width.
Real convert(const Real& x, const Rules& to);

Real operator-(Real x);
Real operator+(const Real& a, const Real& b);
Real operator*(const Real& a, const Real& b);
Real operator/(const Real& a, const Real& b);
inline Real operator-(const Real& a, const Real& b) { return a + -b; }
inline Real operator+(const Real& a, double b) { return a + Real(b, *a.rules); }
inline Real operator*(const Real& a, double b) { return a * Real(b, *a.rules); }
inline Real operator-(double a, const Real& b) { return Real(a, *b.rules) - b; }
inline Real operator-(const Real& a, double b) { return a + -b; }

Real abs(const Real& x);
Real square(const Real& x);
Real min(const Real& a, const Real& b);
Real max(const Real& a, const Real& b);

/// The outcome of a comparison, which is false for a NaN.
struct Truth {
  bool value = false;
  Doubt doubt = 0;
};
Truth less(const Real& a, const Real& b);
Truth equal(const Real& a, const Real& b);
/// Where the condition is in doubt, the range holds both.
Real choose(Truth condition, const Real& yes, const Real& no);

}  // namespace crosskern::reference
