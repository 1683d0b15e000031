// What the readers accept. docs/cases.md states the same numbers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace crosskern::conformance::limits {

inline constexpr std::size_t case_file = std::size_t{32} << 20U;
inline constexpr std::size_t data_file = std::size_t{4} << 30U;
inline constexpr std::size_t results_file = std::size_t{256} << 20U;
inline constexpr std::uint64_t picture_pixels = std::uint64_t{1} << 27U;
inline constexpr std::uint64_t resource_bytes = std::uint64_t{64} << 30U;
inline constexpr std::uint64_t script_resource_bytes = std::uint64_t{512} << 20U;
inline constexpr std::uint64_t commands = 1'000'000;  ///< Steps times their repeats.
inline constexpr std::size_t variants = 4096;
inline constexpr std::size_t nesting = 64;

}  // namespace crosskern::conformance::limits
