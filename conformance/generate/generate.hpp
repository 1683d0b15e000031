// `crosskern generate`: random cases that are well defined and that end.
#pragma once

#include <cstdint>
#include <string>

namespace crosskern::conformance {

/// The text of a case, with its expected values. One seed gives the same text on every platform.
std::string generate_case(std::uint64_t seed);

}  // namespace crosskern::conformance
