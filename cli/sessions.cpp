// The commands that make a report: run, conformance, bench and compare.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <thread>

#include "bench/benchmark.hpp"
#include "bench/comparison.hpp"
#include "bench/ranking.hpp"
#include "cli/report/formats.hpp"
#include "cli/targets.hpp"
#include "cli/terminal.hpp"
#include "conformance/limits.hpp"
#include "conformance/readers/script.hpp"
#include "conformance/results/json.hpp"
#include "conformance/results/known_failures.hpp"
#include "conformance/run/jobs.hpp"
#include "conformance/run/run_case.hpp"
#include "conformance/suite/suite.hpp"
#include "support/choices.hpp"
#include "support/file.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;
namespace fs = std::filesystem;

[[noreturn]] void refuse(const std::string& cause) { throw Error(Errc::invalid_argument, cause); }

std::optional<Shard> parse_shard(const std::string& text) {
  if (text.empty()) return std::nullopt;
  Shard shard{0, 0};
  const char* end = text.data() + text.size();
  const char* slash = std::from_chars(text.data(), end, shard.index).ptr;
  if (*slash != '/' || std::from_chars(slash + 1, end, shard.count).ptr != end ||
      shard.index == 0 || shard.index > shard.count) {
    refuse(fmt::format("--shard {} is not I/N with I from 1 to N", text));
  }
  return shard;
}

Sweep parse_sweeps(const std::vector<std::string>& flags) {
  Sweep sweep;
  for (const std::string& flag : flags) {
    const std::size_t equals = flag.find('=');
    auto& [name, values] = sweep.emplace_back(flag.substr(0, equals), std::vector<std::string>{});
    for (std::size_t at = equals; at < flag.size();) {
      const std::size_t comma = flag.find(',', at + 1);
      values.emplace_back(trim(std::string_view(flag).substr(at + 1, comma - at - 1)));
      at = comma;
    }
    if (name.empty() || values.empty() || std::ranges::count(values, "") != 0) {
      refuse(fmt::format("--sweep {} is not NAME=A,B,...", flag));
    }
  }
  return sweep;
}

/// Catches `--html a.toml b.toml` before it costs a file, and a bad path before it costs a run.
void check_outputs(const Options& options, const Inputs& inputs) {
  static const std::set<fs::path> other_inputs{".json", ".comp", ".glsl", ".spv", ".npy", ".png"};
  if (!options.html.empty() && !options.junit.empty() &&
      resolved(options.html) == resolved(options.junit)) {
    refuse(fmt::format("--html and --junit both name {}", options.html));
  }
  for (const std::string& output : {options.html, options.junit}) {
    if (output.empty()) continue;
    std::error_code ignored;
    if (fs::is_regular_file(output, ignored) && inputs.contains(output))
      refuse(fmt::format("{} is an input of this run, so no report is written over it", output));
    if (is_case_name(output) || other_inputs.contains(fs::path(output).extension()))
      refuse(fmt::format("{} is named like an input, so no report is written over it", output));
    if (fs::is_directory(output, ignored))
      refuse(fmt::format("{} is a folder, not a file", output));
  }
}

/// The search for inputs reads every file once more, so it is left out if nothing is written.
Inputs* if_needed(Inputs& inputs, const Options& options) {
  return options.out.empty() && options.html.empty() && options.junit.empty() ? nullptr : &inputs;
}

SessionOptions session_options(const Options& options) {
  SessionOptions session{.targets = choose_targets(options),
                         .device = {.validate = options.validate}};
  if (options.timeout > 0) session.timeout = options.timeout;
  session.jobs =
      options.jobs != 0 ? options.jobs : std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  Checks& checks = session.device.checks;
  if (options.check || options.check_non_finite || options.loop_budget != 0)
    checks = Checks::standard();
  checks.print = true;
  checks.non_finite = options.check_non_finite;
  if (options.loop_budget != 0) checks.loop_budget = options.loop_budget;
  return session;
}

/// Writes every output that it can, so that one bad path does not lose the others.
void publish(const Report& report, const Options& options) {
  std::optional<Error> failure;
  const auto attempt = [&](const std::function<void()>& write) {
    try {
      write();
    } catch (const Error& error) {
      if (!failure) failure = error;
    }
  };
  if (!options.junit.empty())
    attempt([&] { support::write_file(options.junit, to_junit(report)); });
  if (!options.html.empty()) attempt([&] { support::write_file(options.html, to_html(report)); });
  // Last, since a closed pipe ends the process.
  attempt([&] { options.json ? print(to_json(report)) : print_report(report); });
  if (failure) throw Error(Errc::io, failure->what());
}

void keep_backend(Report& report, const std::string& backend) {
  std::erase_if(report.columns, [&](const Column& column) { return column.backend != backend; });
  for (Row& row : report.rows) {
    std::erase_if(row.cells, [&](const Cell& cell) {
      return std::ranges::count(report.columns, cell.column, &Column::label) == 0;
    });
    row.settle();
  }
  std::erase_if(report.rows, [](const Row& row) { return row.cells.empty(); });
}

struct Plan {
  std::string command;
  std::vector<Task> jobs;
  SessionOptions session;
  bool allow_unsupported = false;
  std::function<void(Report&, const Progress&)> complete;
};

int carry_out(Plan plan, const Options& options, Inputs& inputs) {
  if (!options.known_failures.empty()) inputs.add_file(options.known_failures);
  check_outputs(options, inputs);
  std::optional<Shard> shard = parse_shard(options.shard);
  const auto known = options.known_failures.empty() ? std::vector<KnownFailure>{}
                                                    : read_known_failures(options.known_failures);
  select_jobs(plan.jobs, options.filters, shard);
  if (options.list) {
    std::vector<std::string> names;
    for (const Task& job : plan.jobs) {
      if (job.unreadable) throw Error(*job.unreadable);
      names.push_back(job.name());
    }
    if (options.json) print(to_json(names));
    for (const std::string& name : options.json ? std::vector<std::string>{} : names)
      print(printable(name) + "\n");
    return 0;
  }

  std::vector<std::string> subfolders{"diff"};
  for (const Target& target : plan.session.targets) subfolders.push_back(target.label);
  for (const Task& job : plan.jobs) {
    if (job.out) job.out->clear(subfolders);
  }
  Report report;
  {
    ProgressLine line;
    const Progress progress = [&](auto done, auto total, const auto& name) {
      line.show(done, total, name);
    };
    report = run_session(plan.jobs, plan.session, progress);
    if (plan.complete) plan.complete(report, progress);
  }
  report.command = plan.command;
  report.shard = shard;
  report.checks = support::check_names(support::with_environment(plan.session.device.checks));
  if (has_timings(report) && !report.checks.empty()) {
    report.notices.push_back(fmt::format("the times include the checks of CROSSKERN_CHECK: {}",
                                         fmt::join(report.checks, ", ")));
  }
  apply_known_failures(known, report);
  publish(report, options);
  if (report.interrupted) return 128 + interruption();
  return static_cast<int>(overall_status(report, plan.allow_unsupported));
}

}  // namespace

int run_command(const Options& options) {
  catch_interrupts();
  const auto run = [&](const Case& test, Attempt& attempt, const std::optional<OutFolder>& out) {
    run_case(test, attempt, {.out = out, .pictures = !options.html.empty()});
  };
  Inputs inputs;
  const CaseJobOptions how{.sweep = parse_sweeps(options.sweeps), .out = options.out, .run = run};
  return carry_out({"run", case_jobs(options.paths, how, if_needed(inputs, options)),
                    session_options(options), options.allow_unsupported},
                   options, inputs);
}

int conformance_command(const Options& options) {
  catch_interrupts();
  Inputs inputs;
  // The suite also covers features that a conforming driver need not have.
  return carry_out(
      {"conformance", builtin_suite(!options.html.empty()), session_options(options), true},
      options, inputs);
}

int bench_command(const Options& options) {
  catch_interrupts();
  Inputs inputs;
  const bench::SampleOptions sampling{.seconds = options.time, .cold_cache = options.cold_cache};
  Plan plan{.command = "bench",
            .session = session_options(options),
            .allow_unsupported = options.allow_unsupported || options.paths.empty()};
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
                          {.sweep = parse_sweeps(options.sweeps), .cache = false, .run = run},
                          if_needed(inputs, options));
  }
  plan.complete = [&, session = plan.session](Report& report, const Progress& progress) {
    bench::add_ceilings(report, session, sampling, progress);
    bench::rank(report);
  };
  return carry_out(std::move(plan), options, inputs);
}

int compare_command(const Options& options) {
  Inputs inputs;
  for (const std::string& path : options.paths) inputs.add_file(path);
  check_outputs(options, inputs);
  std::vector<bench::NamedReport> runs;
  std::vector<std::string> names;
  for (const std::string& path : options.paths) {
    Report report = parse_report(
        support::decode_text(support::read_file(path, limits::results_file), path), path);
    if (report.command == "compare")
      refuse(path + ": this is itself a comparison; give the files that it came from");
    for (const Row& row : report.rows) names.push_back(row.name());
    runs.push_back({path, std::move(report)});
  }
  check_filters(options.filters, names);
  runs = bench::join_shards(std::move(runs));
  for (auto& [path, report] : runs) {
    std::erase_if(report.rows,
                  [&](const Row& row) { return !selected(options.filters, row.name()); });
    if (support::find_named<Backend>(options.backend)) keep_backend(report, options.backend);
  }
  if (runs[0].report.rows.empty())
    refuse(runs[0].name + " holds no results, or none that --filter and --backend keep");
  const Report report = bench::compare_runs(std::move(runs), options.fail_if_slower);
  publish(report, options);

  Status status = report.regressions.empty() ? Status::pass : Status::wrong;
  if (report.command != "compare") {
    // Joined shards are judged as the whole run would have been.
    const bool built_in = report.command == "conformance" || !report.rows[0].size.empty();
    status = worst(status, overall_status(report, options.allow_unsupported || built_in));
  }
  return static_cast<int>(report.interrupted ? worst(status, Status::invalid) : status);
}

}  // namespace crosskern::cli
