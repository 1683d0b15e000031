#include "support/number.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace crosskern {

namespace support {
namespace {

Tolerance default_tolerance(Scalar scalar) {
  switch (scalar) {
    case Scalar::f16: return {.ulp = 2};
    case Scalar::bf16: return {.ulp = 2, .abs = FLT_MIN};
    case Scalar::f32: return {.ulp = 4, .abs = FLT_MIN, .rel = 1e-4};
    case Scalar::f64: return {.ulp = 4, .abs = DBL_MIN, .rel = 1e-11};
    default: return {};
  }
}

// Calls `visit` with a zero of the scalar's C++ type.
template <class Visit>
auto with_type(Scalar scalar, const Visit& visit) {
  switch (scalar) {
    case Scalar::i8: return visit(std::int8_t{});
    case Scalar::u8: return visit(std::uint8_t{});
    case Scalar::i16: return visit(std::int16_t{});
    case Scalar::u16: return visit(std::uint16_t{});
    case Scalar::i32: return visit(std::int32_t{});
    case Scalar::u32: return visit(std::uint32_t{});
    case Scalar::i64: return visit(std::int64_t{});
    case Scalar::u64: return visit(std::uint64_t{});
    case Scalar::f16: return visit(Half{});
    case Scalar::bf16: return visit(BFloat16{});
    case Scalar::f32: return visit(float{});
    case Scalar::f64: break;
  }
  return visit(double{});
}

template <class T>
T load(const std::byte* in) {
  T number;
  std::memcpy(&number, in, sizeof number);
  return number;
}

template <class T>
double to_double(T number) {
  if constexpr (std::is_class_v<T>) {
    return static_cast<float>(number);
  } else {
    return static_cast<double>(number);
  }
}

template <class To, class From>
std::optional<To> convert(From from) {
  if constexpr (std::is_same_v<From, Value::List>) {
    return std::nullopt;
  } else if constexpr (std::is_same_v<From, bool>) {
    return convert<To>(std::int64_t{from});
  } else if constexpr (!std::is_integral_v<To>) {
    const auto to = static_cast<To>(static_cast<double>(from));
    if (std::isinf(to_double(to)) && !std::isinf(static_cast<double>(from))) return std::nullopt;
    return to;
  } else if constexpr (std::is_integral_v<From>) {
    return std::in_range<To>(from) ? std::optional(static_cast<To>(from)) : std::nullopt;
  } else {
    using Limits = std::numeric_limits<To>;
    const bool fits = from >= static_cast<double>(Limits::min()) &&
                      from < std::ldexp(1.0, Limits::digits) && from == std::trunc(from);
    return fits ? std::optional(static_cast<To>(from)) : std::nullopt;
  }
}

}  // namespace

std::uint64_t rank(Scalar scalar, const std::byte* in) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, in, size_of(scalar));
  const std::uint64_t sign = std::uint64_t{1} << (size_of(scalar) * 8 - 1);
  if (is_float(scalar)) return (bits & sign) != 0 ? sign - (bits ^ sign) : sign + bits;
  return is_signed(scalar) ? bits ^ sign : bits;
}

void store_rank(std::uint64_t rank, Scalar scalar, std::byte* out) {
  const std::uint64_t sign = std::uint64_t{1} << (size_of(scalar) * 8 - 1);
  std::uint64_t bits = is_signed(scalar) ? rank ^ sign : rank;
  if (is_float(scalar) && rank < sign) bits = sign | (sign - rank);
  std::memcpy(out, &bits, size_of(scalar));
}

bool store_number(const Value& value, Scalar scalar, std::byte* out) {
  return with_type(scalar, [&]<class To>(To) {
    const std::optional<To> to =
        std::visit([](const auto& from) { return convert<To>(from); }, value.get());
    if (to) std::memcpy(out, &*to, sizeof(To));
    return to.has_value();
  });
}

Value load_number(Scalar scalar, const std::byte* in) {
  return with_type(scalar, [&]<class T>(T) { return Value(load<T>(in)); });
}

double load_double(Scalar scalar, const std::byte* in) {
  return with_type(scalar, [&]<class T>(T) { return to_double(load<T>(in)); });
}

std::string format_number(Scalar scalar, const std::byte* in) {
  return with_type(scalar, [&]<class T>(T) {
    if constexpr (std::is_class_v<T>) {
      const T half = load<T>(in);
      for (int digits = 3; digits < 5; ++digits) {
        const double scale =
            std::pow(10, digits - 1 - std::floor(std::log10(std::abs(to_double(half)))));
        const auto shorter = static_cast<float>(std::round(to_double(half) * scale) / scale);
        if (std::isfinite(shorter) && T(shorter).bits() == half.bits()) {
          return fmt::format("{}", shorter);
        }
      }
      return fmt::format("{:.5g}", to_double(half));
    } else {
      return fmt::format("{}", +load<T>(in));
    }
  });
}

std::uint64_t ulp_distance(Scalar scalar, const std::byte* a, const std::byte* b) {
  if (is_float(scalar)) {
    const int nans = int{std::isnan(load_double(scalar, a))} + std::isnan(load_double(scalar, b));
    if (nans > 0) return nans == 2 ? 0 : std::numeric_limits<std::uint64_t>::max();
  }
  const std::uint64_t x = rank(scalar, a);
  const std::uint64_t y = rank(scalar, b);
  return x > y ? x - y : y - x;
}

std::partial_ordering order(Scalar scalar, const std::byte* a, const std::byte* b) {
  if (scalar != Scalar::i64 && scalar != Scalar::u64)
    return load_double(scalar, a) <=> load_double(scalar, b);
  std::array<std::uint64_t, 2> bits{};
  std::memcpy(bits.data(), a, 8);
  std::memcpy(&bits[1], b, 8);
  const std::uint64_t sign = scalar == Scalar::i64 ? std::uint64_t{1} << 63U : 0;
  return (bits[0] ^ sign) <=> (bits[1] ^ sign);
}

bool agree(Scalar scalar, const std::byte* expected, const std::byte* actual,
           const Tolerance& tolerance) {
  const std::uint64_t steps = ulp_distance(scalar, expected, actual);
  if (steps == 0) return true;
  const double x = load_double(scalar, expected);
  const double y = load_double(scalar, actual);
  if (!std::isfinite(x) || !std::isfinite(y)) return false;
  // A double cannot tell large 64-bit integers apart.
  const double difference = is_float(scalar) ? std::abs(x - y) : static_cast<double>(steps);
  return steps <= tolerance.ulp || difference <= tolerance.abs ||
         difference <= tolerance.rel * std::abs(x);
}

void Magnitudes::add(Scalar scalar, const std::byte* a, const std::byte* b) {
  if (!is_float(scalar)) return;
  const double size = std::min(std::abs(load_double(scalar, a)), std::abs(load_double(scalar, b)));
  if (size == 0 || !std::isfinite(size)) return;
  ++counts_.at(static_cast<std::size_t>(std::max(-std::ilogb(size), 0)));
  ++total_;
}

Tolerance Magnitudes::tolerance(Scalar scalar) const {
  Tolerance tolerance = default_tolerance(scalar);
  if (!is_float(scalar) || total_ == 0) return tolerance;
  std::size_t exponent = counts_.size();
  for (std::uint64_t smaller = 0; smaller * 4 < total_;) smaller += counts_.at(--exponent);
  const double share = size_of(scalar) == 2 ? 1e-4 : scalar == Scalar::f32 ? 1e-5 : 1e-12;
  const double quartile = std::min(std::ldexp(2.0, -static_cast<int>(exponent)), 1.0);
  tolerance.abs = std::max(tolerance.abs, share * quartile);
  return tolerance;
}

}  // namespace support
}  // namespace crosskern
