// How closely another GPU must match a result that is being accepted.
#pragma once

#include "conformance/judge/verify.hpp"

namespace crosskern::conformance {

struct Terms {
  Tolerance tolerance;
  bool any_order = false;
  std::optional<std::uint64_t> first;  ///< Of a list that leaves the rest of its buffer alone.
  bool varies = false;                 ///< Not even its set of elements is the same in every run.
  std::string warning;
};

/// `result` has a listing and its count. What the case states for itself overrides the answer.
Terms choose_terms(const Case& test, const Snapshot& result);

}  // namespace crosskern::conformance
