// Counts verdicts, and the lines and branches that ran.
#pragma once

#include "backend_reference/verdict.hpp"
#include "support/judging.hpp"

namespace crosskern::detail {

void count(Tally& tally, const reference::Judged& judged);
Coverage coverage_of(const reference::Program& program, const reference::Outcome& outcome);

}  // namespace crosskern::detail
