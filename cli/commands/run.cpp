// `crosskern run`: runs the user's cases.
#include <algorithm>

#include "cli/sessions.hpp"
#include "conformance/accept/accept.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::cli {

using namespace conformance;

int run_command(const Options& options) {
  catch_interrupts();
  const auto run_options = [&](const std::optional<OutFolder>& out) {
    return RunOptions{
        .out = out, .pictures = !options.html.empty(), .repeat = options.repeat, .coverage = true};
  };
  CaseJobOptions how{
      .sweep = parse_sweeps(options.sweeps), .frozen = options.frozen, .out = options.out};
  how.run = [&](const Case& test, Attempt& attempt, const std::optional<OutFolder>& out) {
    run_case(test, attempt, run_options(out));
  };
  if (options.accept) {
    how.run_file = [&](const std::string& file, Attempt& attempt,
                       const std::optional<OutFolder>& out) {
      accept_case(file, how.sweep, options.frozen, attempt, run_options(out));
    };
  }
  Inputs inputs;
  Plan plan{"run", case_jobs(options.paths, how, if_needed(inputs, options)),
            session_options(options)};
  add_reference(plan.session, options);
  if (plan.session.reference.budget != 0 && std::ranges::any_of(plan.jobs, &Task::has_captured)) {
    plan.session.targets.push_back(
        {.label = "captured", .backend = Backend::reference, .is_captured = true});
  }
  return carry_out(std::move(plan), options, inputs);
}

}  // namespace crosskern::cli
