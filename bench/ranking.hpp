// Sets the timings of a report against each other.
#pragma once

#include <string_view>

#include "conformance/report/report.hpp"

namespace crosskern::bench {

/// Holds each column against its baseline and each variant against the first, and marks the best.
void rank(conformance::Report& report);

/// In a "compare" report, the first run's column of the same label. Otherwise, or if there is none,
/// the first column of all.
const conformance::Column& baseline_of(const conformance::Report& report,
                                       const conformance::Column& column);

/// The columns of a "compare" report are labelled "RUN:LABEL".
inline std::string_view run_of(const conformance::Column& column) {
  return std::string_view(column.label).substr(0, column.label.rfind(':'));
}
inline std::string_view own_label(const conformance::Column& column) {
  return std::string_view(column.label).substr(column.label.rfind(':') + 1);
}

}  // namespace crosskern::bench
