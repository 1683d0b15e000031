// Holds results against expectations and against each other. No device is involved.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "conformance/case.hpp"

namespace crosskern::conformance {

/// Gives the contents of one of the case's resources.
using ContentsOf = std::function<const Bytes&(std::size_t storage)>;

/// Nothing if the expectation holds, and otherwise what is wrong. Throws Errc::invalid_argument if
/// it does not fit its resource.
std::optional<std::string> verify(const Case& test, const Expectation& expectation,
                                  const ContentsOf& contents);

/// What two backends may differ by where a case gives no tolerance.
Tolerance default_agreement(const Storage& storage);

/// Nothing if every number of `b` is within the tolerance of `a`. The names say whose they are.
std::optional<std::string> disagreement(const Storage& storage, const Tolerance& tolerance,
                                        std::string_view a_name, const Bytes& a,
                                        std::string_view b_name, const Bytes& b);

/// The largest absolute difference in each texel of an image. `expected` repeats as needed.
std::vector<float> heat(const Storage& image, const Bytes& expected, const Bytes& actual);

}  // namespace crosskern::conformance
