// How a failure names a number, and says what is wrong with it.
#pragma once

#include <string>
#include <string_view>

#include "conformance/case/case.hpp"

namespace crosskern::conformance {

/// `out[12]`, `particles[3].velocity.y`, `picture(3, 4).g`, or a byte offset where the number is
/// not the resource's own. `block` may be null.
std::string locate(const Storage& storage, const Member* block, support::Number number);
/// `out[12]` or `out.items[3]`.
std::string locate_element(const Storage& storage, const Listing& listing, std::uint64_t element);

/// " within 4 ULP or abs 0.1", or nothing for no tolerance.
std::string spell_tolerance(const Tolerance& tolerance);
/// " (3 ULP apart)", or nothing for integers and NaN.
std::string spell_distance(Scalar scalar, const std::byte* a, const std::byte* b);
/// "; 3 of 8 values differ", or nothing if there is only one.
std::string spell_share(std::uint64_t differing, std::uint64_t total, std::string_view things);

/// Whose the two copies of a resource are. Without names, the first is an expectation.
struct Sides {
  std::string_view first;
  std::string_view second;
};

std::string spell_difference(const std::string& place, const support::Difference& difference,
                             support::ByteView first, support::ByteView second, const Sides& sides);

}  // namespace crosskern::conformance
