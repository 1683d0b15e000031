// `crosskern bench`: checks and times cases, or the built-in workloads.
#include "bench/benchmark.hpp"
#include "bench/ceilings.hpp"
#include "bench/ranking.hpp"
#include "cli/sessions.hpp"

namespace crosskern::cli {

using namespace conformance;

int bench_command(const Options& options) {
  catch_interrupts();
  Inputs inputs;
  const bench::SampleOptions sampling{.seconds = options.time, .cold_cache = options.cold_cache};
  Plan plan{
      .command = "bench", .session = session_options(options), .built_in = options.paths.empty()};
  plan.session.jobs = 1;
  plan.session.device.checks = {};
  if (options.paths.empty()) {
    if (!options.sweeps.empty())
      refuse("--sweep needs a case: the built-in workloads have nothing to sweep");
    plan.jobs = bench::workload_jobs(sampling);
  } else {
    bench::disable_driver_caches();
    plan.session.device.cache = false;
    const auto run = [&](const Case& test, Attempt& attempt, const std::optional<OutFolder>&) {
      bench::bench_case(test, attempt, sampling, !options.html.empty());
    };
    plan.jobs = case_jobs(options.paths,
                          {.sweep = parse_sweeps(options.sweeps),
                           .cache = false,
                           .frozen = options.frozen,
                           .run = run},
                          if_needed(inputs, options));
  }
  plan.complete = [&, session = plan.session](Report& report, const Progress& progress) {
    bench::add_ceilings(report, session, sampling, progress);
    bench::rank(report);
  };
  return carry_out(std::move(plan), options, inputs);
}

}  // namespace crosskern::cli
