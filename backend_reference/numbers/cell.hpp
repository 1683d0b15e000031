// One number of one invocation, with all that the executor knows about it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

namespace crosskern::reference {

/// The type of a number.
struct Number {
  enum class Kind : std::uint8_t { none, natural, integer, real, bfloat, boolean, handle };

  Kind kind = Kind::none;  ///< `natural` is unsigned; a `handle` is a pointer, image or sampler.
  std::uint8_t width = 0;  ///< In bits.

  [[nodiscard]] constexpr bool is_real() const {
    return kind == Kind::real || kind == Kind::bfloat;
  }
  [[nodiscard]] constexpr std::uint32_t bytes() const { return width / 8U; }
  [[nodiscard]] constexpr std::uint64_t mask() const { return ~std::uint64_t{0} >> (64U - width); }
  /// The value of `bits` in two's complement.
  [[nodiscard]] constexpr std::int64_t with_sign(std::uint64_t bits) const {
    return static_cast<std::int64_t>(bits << (64U - width)) >> (64U - width);
  }
  bool operator==(const Number&) const = default;
};

inline constexpr Number u32{Number::Kind::natural, 32};
inline constexpr Number i32{Number::Kind::integer, 32};
inline constexpr Number f32{Number::Kind::real, 32};
inline constexpr Number f16{Number::Kind::real, 16};
inline constexpr Number f64{Number::Kind::real, 64};
inline constexpr Number bf16{Number::Kind::bfloat, 16};

/// As a shader's author would write it.
std::string to_text(Number number, std::uint64_t bits);

/// Why a device may hold other bits than the executor does. 0 means that it may not.
///
/// The low bits say that several results are legal. The others name what made the value undefined.
using Doubt = std::uint32_t;

inline constexpr Doubt by_range = 1;   ///< It follows from a float whose range allows two answers.
inline constexpr Doubt by_order = 2;   ///< It follows from the order in which invocations ran.
inline constexpr Doubt by_layout = 4;  ///< It follows from which lane holds a matrix's element.
inline constexpr Doubt undecided = by_range | by_order | by_layout;
inline constexpr unsigned cause_shift = 3;
/// Of memory that nothing has written, until an instruction reads it.
inline constexpr Doubt never_set = 1U << cause_shift;

constexpr bool is_undefined(Doubt doubt) { return doubt > undecided; }
constexpr bool is_never_set(Doubt doubt) { return (doubt & ~undecided) == never_set; }
constexpr Doubt join(Doubt a, Doubt b) { return std::max(a, b) | ((a | b) & undecided); }
/// What is left of a doubt once its undefined part has been reported.
constexpr Doubt as_undecided(Doubt doubt) {
  return (doubt & undecided) | (is_undefined(doubt) ? by_range : 0);
}

struct Cell {
  std::uint64_t bits = 0;  ///< With IEEE rounding, and zeros above the number's width.
  Doubt doubt = 0;
  std::uint32_t origin = 0;  ///< The step of the trace that made it, if there is a trace.
  /// A device's float may be this far below and above.
  float below = 0;
  float above = 0;
  /// These three describe a float that is a sum, which a driver may add up in another order.
  float magnitude = 0;      ///< The sum of the terms' absolute values. For one term, Real::least.
  std::uint16_t terms = 0;  ///< 0 for a float that was loaded and not computed.
  std::int16_t grain = 0;   ///< Each term is a multiple of 2 to this power.

  [[nodiscard]] bool has_range() const { return below != 0 || above != 0; }

  /// An undefined integer may have bits that are defined, which it keeps in place of a magnitude.
  [[nodiscard]] std::uint64_t defined_bits() const {
    return is_undefined(doubt) ? std::bit_cast<std::uint32_t>(magnitude) : ~std::uint64_t{0};
  }
  void define_bits(std::uint64_t defined, std::uint64_t all) {
    if (!is_undefined(doubt)) return;
    magnitude = std::bit_cast<float>(static_cast<std::uint32_t>(defined));
    if ((defined & all) == all) doubt &= undecided;
  }
};

}  // namespace crosskern::reference
