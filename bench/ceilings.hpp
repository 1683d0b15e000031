// What a device can do at best, for the rates in a report to be held against.
#pragma once

#include "conformance/case/case.hpp"
#include "conformance/session/session.hpp"
#include "support/subjects.hpp"

namespace crosskern::bench {

/// Timing::arithmetic, for a case and for a job's matrix_products.
std::string arithmetic_of(const conformance::Case& test);
std::string arithmetic_of(std::uint32_t matrix_products);

/// Measures the ceilings that the report's rates need, and enters them in its timings and columns.
void add_ceilings(conformance::Report& report, const conformance::SessionOptions& session,
                  const support::SampleOptions& options, const conformance::Progress& progress);

}  // namespace crosskern::bench
