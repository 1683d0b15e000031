#include "conformance/accept/terms.hpp"

#include <algorithm>
#include <set>

#include "conformance/accept/atomic_order.hpp"
#include "conformance/case/listing.hpp"

namespace crosskern::conformance {

Terms choose_terms(const Case& test, const Snapshot& result) {
  const Storage& storage = test.storage[result.storage];
  const std::size_t steps = result.step ? *result.step + 1 : test.steps.size();
  const detail::Spread spread = detail::spread_of(result.knowledge.get(), result.bytes);
  const Listing& listing = *result.listing;
  // The reference sees only the step that wrote it last, and only if that fits the budget.
  const bool is_list =
      spread.order == detail::Dependence::places ||
      (spread.order != detail::Dependence::none && in_atomic_order(test, steps)[result.storage]);
  Terms terms{.tolerance = spread.tolerance,
              .any_order = result.count > 1 && is_list,
              .varies = spread.order == detail::Dependence::values && !is_list};
  if (terms.any_order && !spread.has_open_areas && !listing.first && !listing.counter &&
      listing.head.empty() && !storage.extent && storage.places.empty() &&
      spread.end > listing.offset) {
    const std::uint64_t written =
        (spread.end - listing.offset + listing.stride - 1) / listing.stride;
    if (written < result.count) terms.first = written;
  }
  constexpr double loose = 0.01;
  if (terms.tolerance.rel > loose)
    terms.warning = "Vulkan allows these values to be far off, so a small fault may pass";
  if (spread.is_complete) return terms;
  terms.warning =
      "the reference could not bound every value, so another GPU may need a wider tolerance";

  // Where the reference has no range, the tolerance between two backends stands in.
  if (storage.format && unit_of(*storage.format) != 1)
    terms.tolerance.ulp = std::max<std::uint64_t>(terms.tolerance.ulp, 1);
  // A float type on a block of integers does not make them inexact.
  if (result.types.has_integers() && !result.types.has_floats()) return terms;

  support::Magnitudes magnitudes;
  std::set<Scalar> scalars;
  for_each_listed(*result.listing, result.count, [&](support::Number number) {
    magnitudes.add(number.scalar, &result.bytes[number.offset], &result.bytes[number.offset]);
    scalars.insert(number.scalar);
  });
  for (const Scalar scalar : scalars) {
    const auto [ulp, abs, rel] = magnitudes.tolerance(scalar);
    Tolerance& all = terms.tolerance;
    all = {std::max(all.ulp, ulp), std::max(all.abs, abs), std::max(all.rel, rel)};
  }
  return terms;
}

}  // namespace crosskern::conformance
