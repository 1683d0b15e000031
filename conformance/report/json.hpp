// Results as JSON. docs/cli.md describes the keys.
#pragma once

#include <string>
#include <string_view>

#include "conformance/report/report.hpp"

namespace crosskern::conformance {

/// The stored form. Timings also appear as google-benchmark's "benchmarks". Pictures are left out.
std::string to_json(const Report& report);
/// What `--list` prints.
std::string to_json(const std::vector<std::string>& names);
/// Errors start with `file`.
Report parse_report(std::string_view text, std::string_view file);

/// Between a worker and its parent, with nothing left out.
std::string pack(const Report& report);
Report unpack(std::string_view bytes);

}  // namespace crosskern::conformance
