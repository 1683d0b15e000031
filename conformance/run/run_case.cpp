#include "conformance/run/run_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "conformance/readers/script.hpp"
#include "conformance/run/outputs.hpp"
#include "conformance/run/verify.hpp"
#include "support/file.hpp"

namespace crosskern::conformance {
namespace {

void quote_source(std::vector<Note>& notes) {
  std::map<std::string, std::string> texts;
  for (Note& note : notes) {
    const Finding& finding = note.finding;
    if (finding.kind == Finding::Kind::print) continue;
    for (const auto& [file, line] :
         {std::pair(finding.file, finding.line), {finding.other_file, finding.other_line}}) {
      if (line == 0 || (!note.source.empty() && line == finding.line && file == finding.file))
        continue;
      try {
        if (!texts.contains(file))
          texts[file] = std::filesystem::is_regular_file(file) ? support::read_text(file) : "";
      } catch (const std::exception&) {
        continue;  // SPIR-V may name a source that is not here.
      }
      for (Lines lines(texts[file], file); const auto text = lines.next_raw();) {
        if (lines.place().line != line) continue;
        note.source.push_back({file, line, std::string(trim(*text).substr(0, 400))});
        break;
      }
    }
  }
}

/// The comparing device allows each resource what the case does.
CompareOptions compare_options(const Case& test) {
  CompareOptions options;
  for (const Storage& storage : test.storage) {
    if (!is_float(storage.scalar)) options.by_label[storage.name] = default_agreement(storage);
  }
  const auto adopt = [&](const std::vector<Expectation>& expectations) {
    for (const Expectation& expectation : expectations) {
      const std::string& label = test.storage[expectation.storage].name;
      if (const auto* agree = std::get_if<ExpectAgreement>(&expectation.test)) {
        options.by_label[label] = agree->tolerance;
      } else if (const auto* values = std::get_if<ExpectValues>(&expectation.test)) {
        options.by_label[label] = values->tolerances[0];
      }
    }
  };
  for (const Step& step : test.steps) adopt(step.expect);
  adopt(test.expect);
  return options;
}

/// Runs the case again on both devices at once, and stops at the first step that sets them apart.
std::optional<Finding> first_divergence(const Case& test, const Devices& devices, std::size_t a,
                                        std::size_t b) {
  std::optional<Finding> found;
  DeviceOptions first = devices.options(a);
  DeviceOptions second = devices.options(b);
  first.on_finding = second.on_finding = [&](const Finding& finding) {
    if (finding.divergence && !found) found = finding;
  };
  const Device both = open_comparing_device(first, second, compare_options(test));
  Execution execution(test, both);
  for (std::size_t step = 0; step < test.steps.size() && !found; ++step) {
    Commands commands = both.commands();
    execution.record(commands, step);
    both.submit(commands).wait();
    if (!found) continue;
    found->step = step + 1;
    found->file = test.file;
    found->line = test.steps[step].line;
  }
  return found;
}

std::string describe_divergence(const Finding& finding, const std::string& a,
                                const std::string& b) {
  const Divergence& d = *finding.divergence;
  constexpr std::array ranges{"1", "2-3", "4-15", "16-255", "256-65535", "more"};
  std::vector<std::string> bars;
  for (std::size_t i = 0; i < ranges.size(); ++i)
    bars.push_back(fmt::format("{}: {}", ranges[i], d.histogram[i]));
  return fmt::format(
      "{}:{}: first divergence after {}, in '{}' at {}: {} on {} and {} on {}, {}\n"
      "{} of {} values differ; by distance in ULPs, {}",
      finding.file, finding.line, finding.label, finding.variable, d.member, d.values[0], a,
      d.values[1], b, d.ulps == UINT64_MAX ? "one a NaN" : fmt::format("{} ULP apart", d.ulps),
      d.differing, d.compared, fmt::join(bars, ", "));
}

class Judge {
 public:
  Judge(const Case& test, Attempt& attempt, const RunOptions& options)
      : test_(test),
        attempt_(attempt),
        row_(attempt.row),
        options_(options),
        outputs_(test, options) {}

  std::map<std::size_t, Execution> run() {
    attempt_.set_case_timeout(test_.timeout);
    row_.sizes = test_.sizes;
    row_.bytes = test_.work.bytes;
    row_.flops = test_.work.flops;
    for (const std::size_t target : attempt_.targets()) run_on(target);
    if (!outcomes_.empty()) {
      const auto& [first, outcome] = *outcomes_.begin();
      const bool links = std::ranges::any_of(
          test_.steps, [](const Step& step) { return std::holds_alternative<Link>(step.action); });
      const bool only_links = links && test_.storage.empty();
      if (outcome.expectations != 0 || only_links) row_.checked = "expectation";
      for (const auto& entry : outcomes_) {
        if (entry.first != first) compare(first, entry.first);
      }
    }
    return std::move(kept_);
  }

 private:
  void run_on(std::size_t target) {
    Cell& cell = attempt_.cell(target);
    attempt_.on(target, [&](const Device& device) {
      Execution execution(test_, device);
      const Outcome& outcome = outcomes_[target] = execution.run(attempt_.targets().size() > 1);
      if (outcome.failure_count != 0) {
        cell.status = Status::wrong;
        cell.message = fmt::format("{}", fmt::join(outcome.failures, "\n"));
        const std::size_t more = outcome.failure_count - outcome.failures.size();
        if (more != 0) cell.message += fmt::format("\n{} more expectations fail", more);
      }
      attempt_.watch(static_cast<int>(target), default_timeout);
      outputs_.add_results(execution, cell);
      if (options_.keep) kept_.emplace(target, std::move(execution));
    });
    quote_source(cell.notes);
    if (cell.status != Status::pass) kept_.erase(target);
  }

  void compare(std::size_t a, std::size_t b) {
    const Outcome& first = outcomes_[a];
    const Outcome& second = outcomes_[b];
    const std::string& a_name = attempt_.cell(a).column;
    const std::string& b_name = attempt_.cell(b).column;
    if (row_.checked == "nothing" && !first.snapshots.empty()) row_.checked = "agreement";
    for (std::size_t i = 0; i < first.snapshots.size() && !row_.disagree; ++i) {
      const Snapshot& x = first.snapshots[i];
      const Storage& storage = test_.storage[x.storage];
      const Bytes& y = second.snapshots[i].bytes;
      const auto difference = disagreement(storage, x.tolerance, a_name, x.bytes, b_name, y);
      if (!difference) continue;
      row_.disagree = true;
      row_.message = fmt::format("{}:{}: the backends disagree{}: {}", test_.file, storage.line,
                                 x.step ? " after " + step_label(test_, *x.step) : "", *difference);
      if (storage.extent)
        outputs_.add_difference(storage.name, *storage.extent, heat(storage, x.bytes, y), row_);
    }
    if ((row_.disagree || first.failures != second.failures) && !row_.divergence) explain(a, b);
  }

  void explain(std::size_t a, std::size_t b) {
    std::string text = "the search for the first divergence crashed or timed out";
    if (attempt_.may_explain()) {
      attempt_.watch(Attempt::explaining, default_timeout);
      try {
        row_.divergence = first_divergence(test_, attempt_.devices(), a, b);
        text = "a second run, compared after every step, shows no divergence: suspect a race";
      } catch (const Error& error) {
        text = fmt::format("the search for the first divergence failed: {}", error.what());
      }
    }
    if (row_.divergence) {
      Finding& finding = *row_.divergence;
      text = finding.message =
          describe_divergence(finding, attempt_.cell(a).column, attempt_.cell(b).column);
      if (const auto& extent = finding.divergence->extent) {
        outputs_.add_difference(fmt::format("{}.step{}", finding.variable, finding.step), *extent,
                                finding.divergence->heat, row_);
      }
    } else if (!row_.disagree) {
      return;  // The failed expectations say all that is known.
    }
    row_.message += (row_.message.empty() ? "" : "\n") + text;
  }

  const Case& test_;
  Attempt& attempt_;
  Row& row_;
  const RunOptions& options_;
  Outputs outputs_;
  std::map<std::size_t, Outcome> outcomes_;
  std::map<std::size_t, Execution> kept_;
};

}  // namespace

std::map<std::size_t, Execution> run_case(const Case& test, Attempt& attempt,
                                          const RunOptions& options) {
  return Judge(test, attempt, options).run();
}

}  // namespace crosskern::conformance
