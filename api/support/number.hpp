// Stored numbers whose type is known only at run time.
#pragma once

#include <array>
#include <compare>
#include <crosskern/checks.hpp>
#include <crosskern/scalar.hpp>
#include <crosskern/value.hpp>
#include <cstddef>
#include <cstdint>
#include <string>

namespace crosskern::support {

/// False, with `out` unchanged, if `value` is a list or the type cannot hold it.
[[nodiscard]] bool store_number(const Value& value, Scalar scalar, std::byte* out);
Value load_number(Scalar scalar, const std::byte* in);
double load_double(Scalar scalar, const std::byte* in);
/// The shortest text that reads back as the same stored number.
std::string format_number(Scalar scalar, const std::byte* in);

/// Exact for 64-bit integers too, which doubles cannot tell apart.
std::partial_ordering order(Scalar scalar, const std::byte* a, const std::byte* b);
/// Maps stored numbers to unsigned integers that keep their order, one step apart, and back.
std::uint64_t rank(Scalar scalar, const std::byte* in);
void store_rank(std::uint64_t rank, Scalar scalar, std::byte* out);
/// Steps of the stored type from a to b. 0 for two NaNs or two zeros; the maximum for one NaN.
std::uint64_t ulp_distance(Scalar scalar, const std::byte* a, const std::byte* b);
/// `rel` is relative to `expected`. An infinity agrees only with itself.
bool agree(Scalar scalar, const std::byte* expected, const std::byte* actual,
           const Tolerance& tolerance);

/// The sizes of the floats in two copies of a resource, which set their default tolerance.
///
/// A sum that cancels keeps the rounding error of its terms, so a result near zero needs an
/// absolute tolerance. A fixed one would let all small numbers agree. This one is a share of the
/// lower quartile of the sizes, which a few large numbers cannot raise.
class Magnitudes {
 public:
  /// Notes the smaller of a number's two copies. Integers, zeros, NaNs and infinities do not count.
  void add(Scalar scalar, const std::byte* a, const std::byte* b);
  /// The default for the type, with `abs` to suit the numbers that were added.
  [[nodiscard]] Tolerance tolerance(Scalar scalar) const;

 private:
  std::array<std::uint64_t, 1075> counts_{};  ///< By negated binary exponent; 1 and more are at 0.
  std::uint64_t total_ = 0;
};

}  // namespace crosskern::support
