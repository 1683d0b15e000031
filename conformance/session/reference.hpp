// The reference's part in a session.
#pragma once

#include "conformance/case/case.hpp"
#include "conformance/report/report.hpp"
#include "support/judging.hpp"

namespace crosskern::conformance {

/// Instructions for one case on one device.
inline constexpr std::uint64_t default_reference_budget = 150'000'000;
inline constexpr std::uint64_t checking_reference_budget = 60 * default_reference_budget;

/// How one job is judged.
struct Judging {
  detail::JudgeOptions options;  ///< With the budget for all of its steps.
  /// How many share the budget. This suits a check that is written in C++.
  std::uint64_t steps = 8;
  /// The resources that the case has its own word on. That overrules the reference's.
  std::set<std::string> spoken_for;

  void plan_for(const Case& test);
  void begin(const Device& device) const;
  /// What a slow machine may need for the whole budget.
  [[nodiscard]] double seconds() const;
};

ReferenceCounts counts_of(const detail::Tally& tally);
std::vector<FileCoverage> list_coverage(const detail::Coverage& coverage);
/// Of all rows together.
std::vector<FileCoverage> total_coverage(const Report& report);

/// For a cell whose expectation has failed: whether the shader or the device is at fault.
std::string blame(const Cell& cell);

}  // namespace crosskern::conformance
