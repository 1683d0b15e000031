// `crosskern explain`: leads from one output of a case back through the lines that made it.
#include "cli/sessions.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::cli {

using namespace conformance;

int explain_command(const Options& options) {
  catch_interrupts();
  Plan plan{.command = "explain", .session = session_options(options)};
  add_reference(plan.session, options, checking_reference_budget);
  if (!plan.session.device.checks.reference) refuse("explain needs a --reference-budget over 0");
  plan.session.reference.keeps_dispatches = true;
  CaseJobOptions how{.sweep = parse_sweeps(options.sweeps), .frozen = options.frozen};
  how.run = [&](const Case& test, Attempt& attempt, const std::optional<OutFolder>&) {
    run_case(test, attempt, {.explained = options.element});
  };
  Inputs inputs;
  plan.jobs = case_jobs(options.paths, how, nullptr);
  return carry_out(std::move(plan), options, inputs);
}

}  // namespace crosskern::cli
