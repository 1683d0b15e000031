// What a shrunk case should give, where that is known.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/session/execution.hpp"

namespace crosskern::conformance::shrink {

/// The right contents of a resource that a device gets wrong.
struct Expected {
  std::size_t storage = 0;
  Bytes bytes;
  Tolerance tolerance;                 ///< For its floats.
  std::vector<support::Number> wrong;  ///< The numbers that the device gets wrong.
  bool fits_type = true;  ///< The resource's own type compares all of it as it should be compared.
};

/// Those results that the reference decides in full, and from which the device's depart.
std::vector<Expected> from_reference(const Case& test, const Outcome& reference,
                                     const Outcome& device);

/// A number on which a case's expectation and its result differ.
struct Dispute {
  std::string storage;
  support::Number number;
  Bytes expected;
  Bytes result;
  std::size_t steps = 0;  ///< How many have run by then.
};

/// The first one in a list of values or records that has a fixed order. This runs the case.
std::optional<Dispute> find_dispute(const Case& test, const Device& device);

/// Nothing unless the result still holds the disputed value.
std::optional<Expected> from_dispute(const Case& test, const Dispute& dispute,
                                     Execution& execution);

/// An entry of the table `expect`.
std::string to_toml(const Case& test, const Expected& expected);

}  // namespace crosskern::conformance::shrink
