// `run --repeat`: finds a case whose result is not the same every time.
#pragma once

#include "conformance/session/execution.hpp"
#include "conformance/session/session.hpp"

namespace crosskern::conformance {

/// Runs the case on new resources until it has run `runs` times, and adds to the target's cell how
/// often it failed or varied. `first` is what `execution` gave, with snapshots.
void repeat_case(const Case& test, const Execution& execution, const Outcome& first,
                 std::uint64_t runs, Attempt& attempt, std::size_t target);

}  // namespace crosskern::conformance
