// `crosskern run`: runs the user's cases.
#include "cli/sessions.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::cli {

using namespace conformance;

int run_command(const Options& options) {
  catch_interrupts();
  const auto run = [&](const Case& test, Attempt& attempt, const std::optional<OutFolder>& out) {
    run_case(test, attempt, {.out = out, .pictures = !options.html.empty()});
  };
  Inputs inputs;
  const CaseJobOptions how{.sweep = parse_sweeps(options.sweeps), .out = options.out, .run = run};
  return carry_out(
      {"run", case_jobs(options.paths, how, if_needed(inputs, options)), session_options(options)},
      options, inputs);
}

}  // namespace crosskern::cli
