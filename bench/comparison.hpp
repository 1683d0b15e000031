// Sets saved runs side by side, and finds what got worse.
#pragma once

#include <optional>
#include <vector>

#include "bench/shards.hpp"

namespace crosskern::bench {

/// Several runs become a "compare" report, in which the first is the baseline. Its `regressions`
/// name each new failure, each case or backend that is lost, and each case that is clearly slower
/// by more than `percent`. Throws if `percent` is given and whole runs have no pair of times.
conformance::Report compare_runs(std::vector<NamedReport> runs, std::optional<double> percent);

}  // namespace crosskern::bench
