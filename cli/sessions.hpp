// What the commands that make a report share: run, conformance, bench and compare.
#pragma once

#include "cli/options.hpp"
#include "conformance/session/jobs.hpp"

namespace crosskern::cli {

[[noreturn]] inline void refuse(const std::string& cause) {
  throw Error(Errc::invalid_argument, cause);
}

conformance::Sweep parse_sweeps(const std::vector<std::string>& flags);
conformance::SessionOptions session_options(const Options& options);
/// Has the reference judge the session's cases. `budget` is for a run without --check.
void add_reference(conformance::SessionOptions& session, const Options& options,
                   std::uint64_t budget = conformance::default_reference_budget);

/// Catches `--html a.toml b.toml` before it costs a file, and a bad path before it costs a run.
void check_outputs(const Options& options, const conformance::Inputs& inputs);

/// The search for inputs reads every file once more, so it is left out if nothing is written.
conformance::Inputs* if_needed(conformance::Inputs& inputs, const Options& options);

/// Writes every output that it can, so that one bad path does not lose the others.
void publish(const conformance::Report& report, const Options& options);

struct Plan {
  std::string command;
  std::vector<conformance::Task> jobs;
  conformance::SessionOptions session;
  bool built_in = false;  ///< As in Report.
  std::function<void(conformance::Report&, const conformance::Progress&)> complete;
};

/// Runs the plan's jobs, publishes the report and returns the exit status.
int carry_out(Plan plan, const Options& options, conformance::Inputs& inputs);

}  // namespace crosskern::cli
