// A report for a terminal, a browser and a CI server, and the wording that they share.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/report/report.hpp"

namespace crosskern::cli {

/// Faults in the input go to standard error, and the rest to standard output.
void print_report(const conformance::Report& report);
std::string to_html(const conformance::Report& report);
std::string to_junit(const conformance::Report& report);
std::string to_lcov(const conformance::Report& report);

/// page.css and page.js.
const std::map<std::string, std::string>& page_files();

/// For HTML and XML, in text and in quoted attributes.
std::string escape(std::string_view text);

/// "1.23 ms"
std::string spell_time(double seconds);
/// "1.23 ms (1.21-1.26)"
std::string spell_series(const conformance::Series& series);
/// "2100 GB/s (93%)", with the share of the device's ceiling. Empty if the case states no work.
std::string spell_rates(const conformance::Row& row, const conformance::Cell& cell,
                        const conformance::Column& column);
/// "1.50x (1.41-1.62) slower": the ratio of the times, its interval and the verdict.
std::string spell_versus(const conformance::Versus& versus);
/// "wrong", or "wrong (known)".
std::string spell_status(const conformance::Cell& cell);
/// "N=8, TILE=4"
std::string spell_variant(const conformance::Row& row);
/// "12 pass, 1 wrong"
std::string spell_counts(const conformance::Report& report, const conformance::Column& column);
std::string spell_device(const conformance::Column& column);
struct Checked {
  std::string text;
  bool is_whole = false;  ///< Something other than a second driver has judged every value.
};
/// "agreement, and the reference", or "reference: 4090 of 4096 values".
Checked spell_checked(const conformance::Row& row);
/// The totals, and then a line for each file with a gap. Empty if the reference ran nothing.
std::vector<std::string> spell_coverage(const conformance::Report& report);
std::string spell_explanation(const detail::Explanation& explanation);

bool has_timings(const conformance::Report& report);

}  // namespace crosskern::cli
