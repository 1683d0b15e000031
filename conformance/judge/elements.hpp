// Compares a resource as a list of elements: by member, in any order, or only the first few.
#pragma once

#include <optional>
#include <string>

#include "conformance/judge/wording.hpp"

namespace crosskern::conformance {

/// A resource's contents, and how many of its elements count.
struct Listed {
  support::ByteView bytes;
  std::uint64_t count = 0;
  std::string fault;  ///< Why its counter gives no such number, if it does not.
};

/// `counter` holds the contents of the listing's counter, if it has one.
Listed count_elements(const Case& test, std::size_t storage, const Listing& listing,
                      support::ByteView bytes, support::ByteView counter);

/// Nothing if `actual` has the expected elements. Otherwise it names the first number that is
/// wrong or, where order or count allow no such pairs, what is missing, extra or doubled.
std::optional<std::string> compare_elements(const Storage& storage, const Listing& listing,
                                            const Records& expected, const Listed& actual,
                                            const support::Allowed& allowed,
                                            const Sides& sides = {});

/// Bytes that are the same for two results only if their listed numbers are, in an allowed order.
std::string canonical_bytes(const Listing& listing, const Listed& contents);

}  // namespace crosskern::conformance
