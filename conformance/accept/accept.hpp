// `run --accept`: writes a case's present results into it as its expectations.
#pragma once

#include <string>

#include "conformance/session/run_case.hpp"

namespace crosskern::conformance {

/// Takes the results of the first variant on the first target. The file changes only if the new
/// case then passes in every variant on every target, and `attempt.row` is the verdict of that run.
void accept_case(const std::string& file, const Sweep& sweep, bool frozen, Attempt& attempt,
                 const RunOptions& options);

}  // namespace crosskern::conformance
