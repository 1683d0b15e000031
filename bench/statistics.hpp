// Medians, intervals and a rank test. docs/benchmarking.md gives the method.
//
// Neighbouring samples share the machine's mood, so they are not independent. Everything here
// therefore works on the medians of a few long blocks of samples.
#pragma once

#include <span>

#include "conformance/report/report.hpp"

namespace crosskern::bench {

/// The fewest samples that give a 95% interval.
inline constexpr std::size_t min_samples = 6;

/// Fills in everything from `series.samples`.
void summarize(conformance::Series& series);

/// The exact two-sided Mann-Whitney test. Ties count against a difference.
double rank_test(std::span<const double> a, std::span<const double> b);

/// `allowance` widens the interval by that fraction each way, for what changes between two runs and
/// so shows in neither's samples. The baseline's label is left empty.
conformance::Versus compare(const conformance::Series& baseline, const conformance::Series& other,
                            double allowance);

}  // namespace crosskern::bench
