// Inline SVG for the page. Colours come from page.css.
#pragma once

#include <string>

#include "conformance/report/report.hpp"

namespace crosskern::cli {

/// A ratio and its interval on a logarithmic scale from a quarter to four.
std::string ratio_plot(const conformance::Versus& versus);

/// A figure for each swept file: the time of each variant on each device, with intervals.
std::string sweep_plots(const conformance::Report& report);

}  // namespace crosskern::cli
