// Holds two series of samples against each other. docs/benchmarking.md gives the method.
#pragma once

#include <span>

#include "conformance/report/report.hpp"

namespace crosskern::bench {

/// The exact two-sided Mann-Whitney test. Ties count against a difference.
double rank_test(std::span<const double> a, std::span<const double> b);

/// `allowance` widens the interval by that fraction each way, for what changes between two runs and
/// so shows in neither's samples. The baseline's label is left empty.
conformance::Versus compare(const conformance::Series& baseline, const conformance::Series& other,
                            double allowance);

}  // namespace crosskern::bench
