#include "conformance/case/data/contents.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "support/number.hpp"

namespace crosskern::conformance {
namespace {

/// Output `index` of SplitMix64.
std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

template <class T>
void random_floats(const Random& random, Scalar scalar, Bytes& out) {
  const double min = support::load_double(scalar, random.min.data());
  const double max = support::load_double(scalar, random.max.data());
  for (std::size_t i = 0; i < out.size() / sizeof(T); ++i) {
    const double unit = static_cast<double>(random_bits(random.seed, i) >> 11U) * 0x1p-53;
    // fma rounds once on every platform, whatever the compiler would contract.
    T number(std::fma(unit, max, std::fma(-unit, min, min)));
    double rounded = 0;
    if constexpr (std::is_class_v<T>) {
      rounded = static_cast<float>(number);
    } else {
      rounded = number;
    }
    if (rounded >= max) number = T(min);
    std::memcpy(&out[i * sizeof(T)], &number, sizeof(T));
  }
}

/// Two's complement, sign-extended.
std::uint64_t integer_bits(Scalar scalar, const Bytes& stored) {
  const Value value = support::load_number(scalar, stored.data());
  if (const auto* number = std::get_if<std::int64_t>(&value.get())) {
    return static_cast<std::uint64_t>(*number);
  }
  return std::get<std::uint64_t>(value.get());
}

void random_integers(const Random& random, Scalar scalar, Bytes& out) {
  const std::uint64_t min = integer_bits(scalar, random.min);
  const std::uint64_t span = integer_bits(scalar, random.max) - min + 1;  // 0 for all 2^64.
  const std::size_t size = size_of(scalar);
  for (std::size_t i = 0; i < out.size() / size; ++i) {
    const std::uint64_t bits = random_bits(random.seed, i);
    const std::uint64_t number = min + (span == 0 ? bits : bits % span);
    std::memcpy(&out[i * size], &number, size);
  }
}

}  // namespace

Random default_random(Scalar scalar) {
  Random random{.min = Bytes(size_of(scalar)), .max = Bytes(size_of(scalar), std::byte{0xff})};
  if (is_float(scalar)) {
    (void)support::store_number(1.0, scalar, random.max.data());
  } else if (is_signed(scalar)) {
    random.min.back() = std::byte{0x80};
    random.max.back() = std::byte{0x7f};
  }
  return random;
}

Bytes generate(const Contents& contents, Scalar scalar, std::uint64_t count) {
  Bytes out(count * size_of(scalar));
  if (const auto* pattern = std::get_if<Pattern>(&contents)) {
    const std::size_t size = pattern->bytes.size();
    for (std::size_t at = 0; size != 0 && at < out.size(); at += size) {
      std::memcpy(&out[at], pattern->bytes.data(), std::min(size, out.size() - at));
    }
  } else if (const auto* random = std::get_if<Random>(&contents)) {
    switch (scalar) {
      case Scalar::f16: random_floats<Half>(*random, scalar, out); break;
      case Scalar::bf16: random_floats<BFloat16>(*random, scalar, out); break;
      case Scalar::f32: random_floats<float>(*random, scalar, out); break;
      case Scalar::f64: random_floats<double>(*random, scalar, out); break;
      default: random_integers(*random, scalar, out);
    }
  }
  return out;
}

bool is_packed(Format format) {
  return format == Format::r11f_g11f_b10f || format == Format::rgb10_a2 ||
         format == Format::rgb10_a2ui;
}

double unit_of(Format format) {
  const FormatInfo& info = describe(format);
  if (info.sampled != Scalar::f32 || is_float(info.stored) || is_packed(format)) return 1;
  const int bits = static_cast<int>(size_of(info.stored)) * 8 - (is_signed(info.stored) ? 1 : 0);
  return std::ldexp(1.0, bits) - 1;
}

}  // namespace crosskern::conformance
