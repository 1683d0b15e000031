// Runs one case on every target, and judges it.
#pragma once

#include <map>
#include <optional>

#include "conformance/session/execution.hpp"
#include "conformance/session/out_folder.hpp"
#include "conformance/session/session.hpp"

namespace crosskern::conformance {

struct RunOptions {
  std::optional<OutFolder> out;  ///< For this case's results.
  bool pictures = false;         ///< Keep small ones in the row.
  bool keep = false;             ///< Return the executions, not just the verdict.
  std::uint64_t repeat = 1;      ///< Runs on each target, which must all give the same result.
  bool coverage = false;         ///< Keep the lines and branches that ran in the row.
  std::optional<std::string>
      explained;  ///< The element to explain, or empty for the first wrong one.
};

/// Fills in `attempt.row`. The executions are those of the targets that passed, if asked for.
std::map<std::size_t, Execution> run_case(const Case& test, Attempt& attempt,
                                          const RunOptions& options);

/// Runs the case on each target without comparing them, and gives all that they wrote.
std::map<std::size_t, Outcome> gather_results(const Case& test, Attempt& attempt);

}  // namespace crosskern::conformance
