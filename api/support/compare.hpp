// Holds two copies of a resource against each other, for the comparing device and for the tool.
#pragma once

#include <array>
#include <crosskern/checks.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/image_shape.hpp"
#include "support/number.hpp"

namespace crosskern::support {

using ByteView = std::span<const std::byte>;

/// A number's place in a resource, and the type to read it as.
struct Number {
  std::uint64_t offset = 0;
  Scalar scalar = Scalar::u8;
};

/// Calls its argument for each number that counts.
using Numbers = std::function<void(const std::function<void(Number)>&)>;

/// How far apart two numbers may be.
struct Allowed {
  std::optional<Tolerance> floats;    ///< Without one, the default for the numbers' sizes.
  std::optional<Tolerance> integers;  ///< Without one they must be equal, unless `normalized`.
  /// The stored type of a normalized format. A shader's float may round either way to it.
  std::optional<Scalar> normalized;

  [[nodiscard]] Tolerance of(Scalar scalar, const Magnitudes& magnitudes) const;
};

struct Difference {
  Number first;         ///< The first number that does not agree.
  Tolerance tolerance;  ///< What it was allowed.
  std::uint64_t differing = 0;
  std::uint64_t compared = 0;
  decltype(Divergence::histogram) histogram{};
};

/// Nothing if all numbers agree. A relative tolerance is a share of the number in `expected`.
std::optional<Difference> compare_numbers(ByteView expected, ByteView actual,
                                          const Numbers& numbers, const Allowed& allowed);

/// "1: 0, 2-3: 5, ...", the differing numbers by their distance in ULPs.
std::string spell_histogram(const decltype(Divergence::histogram)& histogram);
/// Such as "3 ULP apart".
std::string spell_distance(std::uint64_t ulps);

/// "(3, 4).g" or "(3, 4, level 1).g", the channel at this byte of an image.
std::string texel_path(const ImageShape& shape, std::uint64_t offset);

/// The largest absolute difference in each texel. `expected` repeats as needed.
std::vector<float> heat(Format format, ByteView expected, ByteView actual);

}  // namespace crosskern::support
