// Pairs expected elements with found ones, in any order and within tolerances.
//
// Tolerances are not transitive, so neither sorting nor taking the first that fits is enough: the
// partner of one element may be the only one that fits another. This finds a largest matching.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace crosskern::conformance {

/// The numbers that one expected number accepts, as support::rank() counts them.
struct Interval {
  std::uint64_t low = 0;  ///< By default, it accepts all.
  std::uint64_t middle = 0;
  std::uint64_t high = UINT64_MAX;

  [[nodiscard]] bool holds(std::uint64_t number) const { return number >= low && number <= high; }
};

inline constexpr std::size_t unmatched = SIZE_MAX;

/// Each element is `width` entries in a row. Gives the index of each wanted element's partner, or
/// `unmatched`.
std::vector<std::size_t> match_elements(std::size_t width, std::span<const Interval> wanted,
                                        std::span<const std::uint64_t> found);

}  // namespace crosskern::conformance
