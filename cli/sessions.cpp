#include "cli/sessions.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <thread>

#include "cli/report/formats.hpp"
#include "cli/targets.hpp"
#include "cli/terminal.hpp"
#include "conformance/import/script.hpp"
#include "conformance/report/json.hpp"
#include "conformance/report/known_failures.hpp"
#include "conformance/session/jobs.hpp"
#include "support/choices.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::cli {

using namespace conformance;
namespace fs = std::filesystem;

namespace {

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

}  // namespace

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

void check_outputs(const Options& options, const Inputs& inputs) {
  static const std::set<fs::path> other_inputs{".json",  ".comp", ".glsl", ".hlsl",
                                               ".slang", ".spv",  ".npy",  ".png"};
  std::map<fs::path, const char*> named;
  for (const auto& [flag, output] :
       {std::pair("--html", options.html), {"--junit", options.junit}, {"--lcov", options.lcov}}) {
    if (output.empty()) continue;
    if (const auto [first, is_new] = named.emplace(resolved(output), flag); !is_new)
      refuse(fmt::format("{} and {} both name {}", first->second, flag, output));
    std::error_code ignored;
    if (fs::is_regular_file(output, ignored) && inputs.contains(output))
      refuse(fmt::format("{} is an input of this run, so no report is written over it", output));
    if (is_case_name(output) || other_inputs.contains(fs::path(output).extension()))
      refuse(fmt::format("{} is named like an input, so no report is written over it", output));
    if (fs::is_directory(output, ignored))
      refuse(fmt::format("{} is a folder, not a file", output));
  }
}

Inputs* if_needed(Inputs& inputs, const Options& options) {
  return (options.out + options.html + options.junit + options.lcov).empty() ? nullptr : &inputs;
}

SessionOptions session_options(const Options& options) {
  SessionOptions session{.targets = choose_targets(options),
                         .device = {.validate = options.validate}};
  if (options.timeout > 0) session.timeout = options.timeout;
  session.jobs =
      options.jobs != 0 ? options.jobs : std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  Checks& checks = session.device.checks;
  if (options.check || options.accept || options.check_non_finite || options.loop_budget != 0)
    checks = Checks::standard();
  checks.print = true;
  checks.reference = false;
  checks.non_finite = options.check_non_finite;
  if (options.loop_budget != 0) checks.loop_budget = options.loop_budget;
  return session;
}

void add_reference(SessionOptions& session, const Options& options, std::uint64_t budget) {
  if (session.device.checks.bounds) budget = checking_reference_budget;
  if (options.reference_budget == "all") {
    budget = UINT64_MAX;
  } else if (!options.reference_budget.empty()) {
    budget = static_cast<std::uint64_t>(std::ceil(std::stod(options.reference_budget)));
  }
  if (budget == 0 && (options.accept || !options.subgroup_sizes.empty()))
    refuse(fmt::format("{} needs a --reference-budget over 0",
                       options.accept ? "--accept" : "--subgroup-sizes"));
  if (options.subgroup_sizes.size() == 1)
    refuse("--subgroup-sizes needs two sizes or more to compare");
  session.reference = {.budget = budget, .subgroup_sizes = options.subgroup_sizes};
  session.device.checks.reference = budget != 0;
}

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
  if (!options.lcov.empty()) attempt([&] { support::write_file(options.lcov, to_lcov(report)); });
  // Last, since a closed pipe ends the process.
  attempt([&] { options.json ? print(to_json(report)) : print_report(report); });
  if (failure) throw Error(Errc::io, failure->what());
}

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
  report.built_in = plan.built_in;
  report.shard = shard;
  report.checks = support::check_names(support::with_environment(plan.session.device.checks));
  if (has_timings(report) && !report.checks.empty()) {
    report.notices.push_back(fmt::format("the times include the checks of CROSSKERN_CHECK: {}",
                                         fmt::join(report.checks, ", ")));
  }
  apply_known_failures(known, report);
  publish(report, options);
  if (report.interrupted) return 128 + interruption();
  return static_cast<int>(overall_status(report, options.allow_unsupported || report.built_in));
}

}  // namespace crosskern::cli
