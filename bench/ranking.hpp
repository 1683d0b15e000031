// Sets timings and saved reports against each other.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "conformance/results/report.hpp"

namespace crosskern::bench {

/// Holds each column against the first, and marks the best variant of each sweep.
void rank(conformance::Report& report);

struct NamedReport {
  std::string name;
  conformance::Report report;
};

/// Joins the shards of each run. What is left, if more than one report, becomes a "compare" report
/// whose columns are "NAME:LABEL". Each is held against the first report's column of the same
/// label, or else against the first column of all.
conformance::Report compare_reports(std::vector<NamedReport> reports);

/// One line for each result that passes in the baseline of a "compare" report and fails later, and
/// for each that is clearly slower by more than `percent`. Throws if a gate would have nothing to
/// judge.
std::vector<std::string> regressions(const conformance::Report& report,
                                     std::optional<double> percent);

}  // namespace crosskern::bench
