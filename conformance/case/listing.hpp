// Cuts a resource into the elements that `records`, `order` and `first` speak of.
#pragma once

#include "conformance/case/case.hpp"

namespace crosskern::conformance {

/// Whether a list of numbers in the buffer's type would hide its members' names or types.
bool needs_records(const Storage& storage);

/// The contents as `values` or a plain .npy file has them, and that file's shape.
Bytes unpadded(const Storage& storage, const Bytes& contents);
std::vector<std::uint64_t> shape_of(const Storage& storage);

/// The elements are those that the shaders declare, an image's texels, or else stored numbers.
/// Unless `by_member`, a buffer whose type says that the shader's numbers are packed, as f16 in a
/// `uint`, is read in that type.
Listing listing_of(const Storage& storage, bool by_member);

/// What a stated tolerance means for the listed numbers. Integers that lie among floats are ids or
/// counts, and stay exact.
support::Allowed allowed_by(const Listing& listing, const std::optional<Tolerance>& tolerance);

/// Calls `visit(support::Number)` for the head and the first `count` elements.
template <class Visit>
void for_each_listed(const Listing& listing, std::uint64_t count, const Visit& visit) {
  for (const support::Number& number : listing.head) visit(number);
  for (std::uint64_t i = 0; i < count; ++i) {
    for (const support::Number& field : listing.fields)
      visit(support::Number{listing.start_of(i) + field.offset, field.scalar});
  }
}

}  // namespace crosskern::conformance
