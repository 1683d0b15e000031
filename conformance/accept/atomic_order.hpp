// Finds the buffers whose elements are the same on every GPU, but lie in the order that atomics
// happened to give. Results cannot show that, as two runs may well give the same order.
#pragma once

#include <vector>

#include "conformance/case/case.hpp"

namespace crosskern::conformance {

/// By resource, after the first `steps` steps. A buffer counts if a shader
/// - stores an invocation's own data at a place that an atomic returned, as a compaction does, or
/// - computes its elements one by one from those of such a buffer, or from what atomics returned.
///
/// Only the flow of data is followed, and not that of control.
std::vector<bool> in_atomic_order(const Case& test, std::size_t steps);

}  // namespace crosskern::conformance
