#include "backend_reference/numbers/functions.hpp"

#include <array>
#include <numbers>

namespace crosskern::reference {
namespace {

constexpr double pi = std::numbers::pi;

bool is_half(const Real& x) { return x.rules->number.width == 16; }

Real undecided_result(double exact, const Real& x) {
  return bounded(exact, exact, exact, 0, x.doubt | by_range, *x.rules);
}

Real exponential(const Real& x, double (*function)(double)) {
  const double exact = function(x.value);
  if (std::isinf(x.value)) return bounded(exact, exact, exact, 0, x.doubt, *x.rules);
  const double ulps = (is_half(x) ? 1 : 3) + 2 * x.size();
  Real result = within_ulps(exact, function(x.low), function(x.high), ulps,
                            x.doubt | (std::isinf(exact) ? by_range : 0), *x.rules);
  result.low = std::max(result.low, 0.0);
  // Far below the smallest number, no error bound leaves anything but zero or a denormal.
  if (function(x.high) < x.rules->smallest * x.rules->epsilon)
    result.high = std::min(result.high, x.rules->smallest);
  return result;
}

Real logarithm(const Real& x, double (*function)(double)) {
  const double exact = function(x.value);
  if (x.low <= 0) return undecided_result(exact, x);
  const double low = function(x.low);
  const double high = function(x.high);
  double error = 3 * x.rules->coarse_epsilon * std::max(std::abs(low), std::abs(high));
  if (x.low <= 2 && x.high >= 0.5) error = std::max(error, is_half(x) ? 0x1p-7 : 0x1p-21);
  return bounded(exact, low, high, error, x.doubt, *x.rules);
}

// Vulkan promises nothing outside [-pi, pi]. The slope is at most 1.
Real wave(const Real& x, double exact) {
  if (!(x.size() <= pi * (1 + x.rules->epsilon))) return undecided_result(exact, x);
  const double moved = std::max(x.value - x.low, x.high - x.value);
  return bounded(exact, std::max(exact - moved, -1.0), std::min(exact + moved, 1.0),
                 is_half(x) ? 0x1p-7 : 0x1p-11, x.doubt, *x.rules);
}

// A constant that the driver has rounded.
Real rounded(double exact, const Rules& rules) {
  return bounded(exact, exact, exact, rules.epsilon * exact, 0, rules);
}

}  // namespace

Real stepwise(const Real& x, double (*function)(double)) {
  return bounded(function(x.value), function(x.low), function(x.high), 0, x.doubt, *x.rules);
}

Real floor(const Real& x) { return stepwise(x, std::floor); }
Real trunc(const Real& x) { return stepwise(x, std::trunc); }

Real fract(const Real& x) {
  const double whole = std::floor(x.value);
  const double exact = x.value - whole;
  if (std::floor(x.low) != std::floor(x.high)) return bounded(exact, 0, 1, 0, x.doubt, *x.rules);
  const double error = x.low >= 0 ? 0 : x.rules->epsilon;
  return bounded(exact, x.low - whole, x.high - whole, error, x.doubt, *x.rules);
}

Real modulo(const Real& x, const Real& y) {
  double exact = std::fmod(x.value, y.value);
  if (exact != 0 && (exact < 0) != (y.value < 0)) exact += y.value;
  return inherit(exact, x - y * floor(x / y));
}

Real remainder(const Real& x, const Real& y) {
  return inherit(std::fmod(x.value, y.value), x - y * trunc(x / y));
}

Real fma(const Real& a, const Real& b, const Real& c) {
  Real sum = a * b + c;
  const double fused = round(std::fma(a.value, b.value, c.value), *a.rules);
  if (!std::isfinite(sum.value) || (fused >= sum.low && fused <= sum.high)) sum.value = fused;
  if (!std::isfinite(sum.low)) sum.low = sum.high = sum.value;
  return sum;
}

Real mix(const Real& x, const Real& y, const Real& a) {
  return either(x * (1 - a) + y * a, x + (y - x) * a);
}

Real smoothstep(const Real& edge0, const Real& edge1, const Real& x) {
  const Rules& rules = *x.rules;
  const Real t = min(max((x - edge0) / (edge1 - edge0), Real(0, rules)), Real(1, rules));
  return t * t * (3 - t * 2);
}

Real ldexp(const Real& x, std::int64_t exponent) {
  const auto power = static_cast<int>(std::clamp<std::int64_t>(exponent, -5000, 5000));
  const double high = std::ldexp(x.high, power);
  const double low = std::ldexp(x.low, power);
  const double size = std::max(std::abs(low), std::abs(high));
  Real result = bounded(std::ldexp(x.value, power), low, high,
                        size < x.rules->smallest ? size * x.rules->epsilon : 0, x.doubt, *x.rules);
  // GLSL.std.450 lets the result be flushed if the exponent alone is too small.
  return power < std::ilogb(x.rules->smallest) ? either(result, Real(0, *x.rules)) : result;
}

Real sqrt(const Real& x) {
  const double exact = std::sqrt(x.value);
  if (x.low < 0) return undecided_result(exact, x);
  if (x.is_zero()) return x;
  Real root = within_ulps(exact, std::sqrt(x.low), std::sqrt(x.high), 2 + 2.5, x.doubt, *x.rules);
  root.low = std::max(root.low, 0.0);
  return root;
}

Real inverse_sqrt(const Real& x) {
  const double exact = 1 / std::sqrt(x.value);
  if (x.low <= 0) return undecided_result(exact, x);
  return within_ulps(exact, 1 / std::sqrt(x.high), 1 / std::sqrt(x.low), 2, x.doubt, *x.rules);
}

Real exp(const Real& x) { return exponential(x, std::exp); }
Real exp2(const Real& x) { return exponential(x, std::exp2); }
Real log(const Real& x) { return logarithm(x, std::log); }
Real log2(const Real& x) { return logarithm(x, std::log2); }

Real pow(const Real& x, const Real& y) {
  if (x.is_zero() && y.low > 0) return with_doubt(x, y.doubt);
  const double exact = std::pow(x.value, y.value);
  if (x.low != 0 || y.low <= 0) return inherit(exact, exp2(y * log2(x)));
  const Real top = exp2(y * log2(Real(x.high, *x.rules)));
  return bounded(exact, 0, top.high, 0, join(top.doubt, x.doubt), *x.rules);
}

Real radians(const Real& x) { return inherit(x.value * pi / 180, x * rounded(pi / 180, *x.rules)); }
Real degrees(const Real& x) { return inherit(x.value * 180 / pi, x * rounded(180 / pi, *x.rules)); }
Real sin(const Real& x) { return wave(x, std::sin(x.value)); }
Real cos(const Real& x) { return wave(x, std::cos(x.value)); }
Real tan(const Real& x) { return inherit(std::tan(x.value), sin(x) / cos(x)); }
Real asin(const Real& x) { return inherit(std::asin(x.value), atan2(x, sqrt(1 - square(x)))); }
Real acos(const Real& x) { return inherit(std::acos(x.value), atan2(sqrt(1 - square(x)), x)); }
Real atan(const Real& x) { return atan2(x, Real(1, *x.rules)); }

Real atan2(const Real& y, const Real& x) {
  const double exact = std::atan2(y.value, x.value);
  // The angle jumps along the negative axis, and there even the sign of a zero counts.
  if (y.may_be_zero() && x.low <= 0) return with_doubt(undecided_result(exact, y), x.doubt);
  const std::array corners{std::atan2(y.low, x.low), std::atan2(y.low, x.high),
                           std::atan2(y.high, x.low), std::atan2(y.high, x.high)};
  const auto [low, high] = std::ranges::minmax(corners);
  return within_ulps(exact, low, high, is_half(x) ? 5 : 4096, join(x.doubt, y.doubt), *x.rules);
}

Real sinh(const Real& x) { return inherit(std::sinh(x.value), (exp(x) - exp(-x)) * 0.5); }
Real cosh(const Real& x) { return inherit(std::cosh(x.value), (exp(x) + exp(-x)) * 0.5); }
Real tanh(const Real& x) { return inherit(std::tanh(x.value), sinh(x) / cosh(x)); }
Real asinh(const Real& x) { return inherit(std::asinh(x.value), log(x + sqrt(square(x) + 1))); }
Real acosh(const Real& x) { return inherit(std::acosh(x.value), log(x + sqrt(square(x) - 1))); }
Real atanh(const Real& x) { return inherit(std::atanh(x.value), log((x + 1) / (1 - x)) * 0.5); }

Real dot(std::span<const Real> a, std::span<const Real> b) {
  Real sum = a[0] * b[0];
  for (std::size_t i = 1; i < a.size(); ++i) sum = sum + a[i] * b[i];
  return sum;
}

Real squared_length(std::span<const Real> vector) {
  Real sum = square(vector[0]);
  for (const Real& each : vector.subspan(1)) sum = sum + square(each);
  sum.low = std::max(sum.low, 0.0);
  return sum;
}

Real cofactor(std::span<const Real> matrix, std::uint32_t side, std::uint32_t column,
              std::uint32_t row) {
  std::array<Real, 9> rest;
  std::size_t count = 0;
  for (std::uint32_t i = 0; i < side * side; ++i) {
    if (i / side != column && i % side != row) rest.at(count++) = matrix[i];
  }
  const Real minor = determinant(rest, side - 1);
  return (column + row) % 2 == 0 ? minor : -minor;
}

Real determinant(std::span<const Real> matrix, std::uint32_t side) {
  if (side == 1) return matrix[0];
  Real sum = matrix[0] * cofactor(matrix, side, 0, 0);
  for (std::uint32_t row = 1; row < side; ++row)
    sum = sum + matrix[row] * cofactor(matrix, side, 0, row);
  return sum;
}

}  // namespace crosskern::reference
