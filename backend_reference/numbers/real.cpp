#include "backend_reference/numbers/real.hpp"

#include <fmt/format.h>

#include <array>
#include <limits>
#include <utility>

namespace crosskern::reference {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr std::uint64_t fraction_bits = (std::uint64_t{1} << 52U) - 1;
// Compilers rearrange an expression, and do not move a term across a long loop.
constexpr std::uint32_t most_terms = 16;

int exponent_of(double x) {
  return static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 52U & 0x7ffU) - 1023;
}

double power_of_two_below(double x) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & std::uint64_t{0x7ff} << 52U);
}

int grain_of(const Real& x) {
  if (x.terms > 1) return x.grain;
  const std::uint64_t digits = std::bit_cast<std::uint64_t>(x.value) | (fraction_bits + 1);
  return exponent_of(x.value) - 52 + std::countr_zero(digits);
}

bool is_power_of_two(const Real& x) {
  return x.is_point() && x.terms == 1 && x.magnitude == power_of_two_below(x.value);
}

Doubt doubt_of_comparing(const Real& a, const Real& b, bool is_certain) {
  const bool is_ordered = !std::isnan(a.value) && !std::isnan(b.value);
  return join(a.doubt, b.doubt) | (is_certain && is_ordered ? 0 : by_range);
}

}  // namespace

Rules Rules::of(Number number) {
  if (number == bf16) return {bf16, 8, 0x1p-7, 0x1p-7, 0x1p-126, 0x1.fep127};
  if (number.width == 16) return {f16, 11, 0x1p-10, 0x1p-10, 0x1p-14, 65504};
  // Ranges are worked out in doubles, so those of doubles leave room for their own rounding.
  if (number.width == 64)
    return {f64, 53, 0x1p-50, 0x1p-23, 0x1p-1022, std::numeric_limits<double>::max()};
  return {};
}

std::string to_text(Number number, std::uint64_t bits) {
  switch (number.kind) {
    case Number::Kind::boolean: return bits != 0 ? "true" : "false";
    case Number::Kind::integer: return std::to_string(number.with_sign(bits));
    case Number::Kind::handle: return fmt::format("{:#x}", bits);
    case Number::Kind::bfloat:
    case Number::Kind::real: {
      const double value = to_double(bits, number);
      return number.width == 64 ? fmt::to_string(value) : fmt::to_string(static_cast<float>(value));
    }
    default: return std::to_string(bits);
  }
}

double from_half(std::uint64_t bits) {
  const auto exponent = static_cast<std::uint32_t>(bits >> 10U & 31U);
  const auto fraction = static_cast<std::uint32_t>(bits & 1023U);
  double size = fraction * 0x1p-24;
  if (exponent == 31) {
    size = fraction == 0 ? infinity : std::numeric_limits<double>::quiet_NaN();
  } else if (exponent != 0) {
    size = (fraction + 1024) * 0x1p-25 * (1U << exponent);
  }
  return (bits & 0x8000U) != 0 ? -size : size;
}

std::uint64_t to_half(double value) {
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const double size = std::abs(value);
  if (!std::isfinite(size)) return sign | (std::isnan(size) ? 0x7e00U : 0x7c00U);
  if (size < 0x1p-14) return sign | static_cast<std::uint64_t>(size * 0x1p24);
  return sign | static_cast<std::uint64_t>(exponent_of(size) + 15) << 10U |
         (std::bit_cast<std::uint64_t>(size) & fraction_bits) >> 42U;
}

double round_to(double exact, int digits, double smallest) {
  if (!std::isfinite(exact)) return exact;
  const double step = std::max(power_of_two_below(exact), smallest) / (1U << (digits - 1));
  return std::nearbyint(exact / step) * step;
}

double round_slowly(double exact, const Rules& rules) {
  if (!std::isfinite(exact)) return exact;
  if (rules.flushes && std::abs(exact) < rules.smallest) return std::copysign(0.0, exact);
  if (rules.number.width == 64) return exact;
  if (rules.toward_zero) {
    const double step =
        std::max(power_of_two_below(exact), rules.smallest) / (1U << (rules.digits - 1));
    return std::clamp(std::trunc(exact / step) * step, -rules.largest, rules.largest);
  }
  const double nearest = round_to(exact, rules.digits, rules.smallest);
  return std::abs(nearest) > rules.largest ? std::copysign(infinity, exact) : nearest;
}

Real bounded(double exact, double low, double high, double error, Doubt doubt, const Rules& rules) {
  Real x(round(exact, rules), rules);
  x.doubt = doubt;
  if (error != 0) error = std::max(error, rules.smallest * rules.epsilon);
  low -= error;
  high += error;
  if (!(low >= -rules.largest && high <= rules.largest) || std::isnan(exact)) {
    // An infinity that an operand brought along behaves as IEEE 754 says, on every known driver.
    if (!std::isinf(exact) || rules.number.width == 64) x.doubt |= by_range;
    return x;
  }
  x.low = std::min(low, x.value);
  x.high = std::max(high, x.value);
  x.allow_flush();
  x.magnitude = x.size();
  return x;
}

Real within_ulps(double exact, double low, double high, double ulps, Doubt doubt,
                 const Rules& rules) {
  const double size = std::max({std::abs(low), std::abs(high), rules.smallest});
  return bounded(exact, low, high, ulps * rules.coarse_epsilon * size, doubt, rules);
}

Real inherit(double exact, const Real& formula) {
  const double error = std::max(std::abs(exact - formula.low), std::abs(formula.high - exact));
  return bounded(exact, exact, exact, error, formula.doubt, *formula.rules);
}

Real either(Real a, const Real& b) {
  a.doubt = join(a.doubt, as_undecided(b.doubt));
  if (!std::isfinite(a.value) || !std::isfinite(b.value))
    return with_doubt(a, a.value == b.value ? 0 : by_range);
  a.low = std::min(a.low, b.low);
  a.high = std::max(a.high, b.high);
  a.magnitude = std::max(a.magnitude, b.size());
  return a;
}

Real with_doubt(Real x, Doubt doubt) {
  x.doubt = join(x.doubt, doubt);
  return x;
}

Real convert(const Real& x, const Rules& to) {
  const bool is_wider = to.digits >= x.rules->digits && to.largest >= x.rules->largest;
  const bool fits = is_wider || (x.is_point() && round(x.value, to) == x.value);
  return bounded(x.value, x.low, x.high, fits ? 0 : to.epsilon * x.size(), x.doubt, to);
}

Real operator-(Real x) {
  x.value = -x.value;
  x.low = -std::exchange(x.high, -x.low);
  return x;
}

// Adding n terms in any order is off by at most n - 1 roundings of their absolute sum. Each
// addition pays for the part of that which its operands have not.
Real operator+(const Real& a, const Real& b) {
  const Rules& rules = *a.rules;
  const Doubt doubt = join(a.doubt, b.doubt);
  double exact = a.value + b.value;
  // A term that is too small for a double to show still decides which way the sum is cut.
  if (rules.toward_zero && a.value * b.value < 0 && (exact == a.value || exact == b.value) &&
      std::isfinite(exact)) {
    exact = std::nextafter(exact, 0);
  }
  if (a.is_zero() || b.is_zero()) {
    Real same = a.is_zero() ? b : a;
    same.value = round(exact, rules);
    same.doubt = doubt | (std::isnan(exact) ? by_range : 0);
    return same;
  }
  const double low = a.low + b.low;
  const double high = a.high + b.high;
  const double magnitude = a.magnitude + b.magnitude;
  const std::uint32_t terms = rules.precise ? 1 : std::min(a.terms + b.terms, most_terms);
  double error = rules.epsilon * (rules.precise ? std::max(std::abs(low), std::abs(high))
                                                : b.terms * a.magnitude + a.terms * b.magnitude);
  int grain = 0;
  if (a.is_point() && b.is_point()) {
    grain = std::min(grain_of(a), grain_of(b));
    const double sum = round(exact, rules);
    const bool is_exact = terms <= 2 ? sum - a.value == b.value && sum - b.value == a.value
                                     : exponent_of(magnitude) < grain + rules.digits;
    if (is_exact) error = 0;
  }
  Real sum = bounded(exact, low, high, error, doubt, rules);
  sum.terms = terms;
  sum.grain = grain;
  if (terms > 1) sum.magnitude = magnitude;
  return sum;
}

Real operator*(const Real& a, const Real& b) {
  const Rules& rules = *a.rules;
  const Doubt doubt = join(a.doubt, b.doubt);
  const double exact = a.value * b.value;
  // A driver may multiply each term of a sum by itself.
  const double magnitude = rules.precise ? a.size() * b.size()
                                         : std::max(a.magnitude * b.size(), b.magnitude * a.size());
  double low = exact;
  double high = exact;
  bool is_exact = is_power_of_two(a) || is_power_of_two(b);
  if (!a.is_point() || !b.is_point()) {
    const std::array corners{a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    low = std::min({corners[0], corners[1], corners[2], corners[3]});
    high = std::max({corners[0], corners[1], corners[2], corners[3]});
  } else if (!is_exact) {
    is_exact = exponent_of(magnitude) < grain_of(a) + grain_of(b) + rules.digits;
  }
  is_exact = is_exact && magnitude >= rules.smallest;
  const double error = is_exact ? 0 : rules.epsilon * magnitude;
  if (rules.precise) return bounded(exact, low, high, error, doubt, rules);

  // A driver may multiply the smallest factors first. If that underflows, it may leave nothing.
  const double of_a = a.least != 0 ? a.least : std::abs(a.value);
  const double of_b = b.least != 0 ? b.least : std::abs(b.value);
  const double least = std::min({of_a * of_b, of_a, of_b});
  if (least != 0 && least < rules.smallest && (a.least != 0 || b.least != 0)) {
    const double rounding = std::min(rules.smallest * rules.epsilon / least, 1.0);
    low = std::min(low * (1 + rounding), 0.0);
    high = std::max(high * (1 + rounding), 0.0);
  }
  Real product = bounded(exact, low, high, error, doubt, rules);
  product.least = least;
  return product;
}

Real operator/(const Real& a, const Real& b) {
  const Rules& rules = *a.rules;
  const double exact = a.value / b.value;
  const Doubt doubt = join(a.doubt, b.doubt);
  // The bound holds only for divisors whose reciprocal is a normal number.
  const double smallest = std::max(rules.smallest, 0x1p-126);
  if (b.may_be_zero() || (std::isfinite(b.value) && b.size() * smallest > 1))
    return bounded(exact, exact, exact, 0, doubt | by_range, rules);
  if (a.is_zero() || std::isinf(b.value)) return bounded(exact, exact, exact, 0, doubt, rules);
  const std::array corners{a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high};
  const auto [low, high] = std::ranges::minmax(corners);
  // One more rounding if it multiplies by the reciprocal.
  const double size =
      std::max(a.magnitude / std::min(std::abs(b.low), std::abs(b.high)), rules.smallest);
  return bounded(exact, low, high, (rules.precise ? 2.5 : 3.5) * rules.coarse_epsilon * size, doubt,
                 rules);
}

Real abs(const Real& x) {
  const double low = x.may_be_zero() ? 0 : std::min(std::abs(x.low), std::abs(x.high));
  return bounded(std::abs(x.value), low, x.size(), 0, x.doubt, *x.rules);
}

Real square(const Real& x) {
  Real result = x * x;
  result.low = std::max(result.low, 0.0);
  return result;
}

Real min(const Real& a, const Real& b) {
  const Doubt doubt = doubt_of_comparing(a, b, true);
  return bounded(std::fmin(a.value, b.value), std::fmin(a.low, b.low), std::fmin(a.high, b.high), 0,
                 doubt, *a.rules);
}

Real max(const Real& a, const Real& b) { return -min(-a, -b); }

Truth less(const Real& a, const Real& b) {
  return {a.value < b.value, doubt_of_comparing(a, b, a.high < b.low || a.low >= b.high)};
}

Truth equal(const Real& a, const Real& b) {
  const bool is_certain = (a.is_point() && b.is_point()) || a.high < b.low || b.high < a.low;
  return {a.value == b.value, doubt_of_comparing(a, b, is_certain)};
}

Real choose(Truth condition, const Real& yes, const Real& no) {
  const Real& chosen = condition.value ? yes : no;
  if (condition.doubt == 0) return chosen;
  return with_doubt(either(chosen, condition.value ? no : yes), condition.doubt & ~by_range);
}

}  // namespace crosskern::reference
