#include "conformance/session/run_case.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/judge/verify.hpp"
#include "conformance/session/notes.hpp"
#include "conformance/session/outputs.hpp"
#include "conformance/session/repeat.hpp"

namespace crosskern::conformance {
namespace {

/// The comparing device allows each resource what the case does.
CompareOptions compare_options(const Case& test) {
  CompareOptions options;
  const auto adopt = [&](const std::vector<Expectation>& expectations) {
    for (const Expectation& expectation : expectations) {
      const std::string& label = test.storage[expectation.storage].name;
      if (const auto* agree = std::get_if<ExpectAgreement>(&expectation.test)) {
        if (agree->exempt || agree->tolerance) options.by_label[label] = agree->tolerance;
        if (agree->listing) options.by_label[label] = std::nullopt;
      } else if (std::holds_alternative<ExpectElements>(expectation.test)) {
        options.by_label[label] = std::nullopt;  // It would compare every number, in its place.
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
  first.checks.reference = second.checks.reference = false;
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
  return fmt::format(
      "{}:{}: first divergence after {}, in '{}' at {}: {} on {} and {} on {}, {}\n"
      "{} of {} values differ; by distance in ULPs, {}",
      finding.file, finding.line, finding.label, finding.variable, d.member, d.values[0], a,
      d.values[1], b, support::spell_distance(d.ulps), d.differing, d.compared,
      support::spell_histogram(d.histogram));
}

/// Of the results that no expectation checked, or empty if there is none. Where one did check
/// something, scratch memory is left out: variants may fill that as they like.
std::string digest_of_results(const Outcome& outcome) {
  std::string digests;
  for (const Snapshot& snapshot : outcome.snapshots) {
    if (snapshot.consumed && outcome.expectations != 0) continue;
    digests +=
        snapshot.listing
            ? digest(canonical_bytes(*snapshot.listing, {snapshot.bytes, snapshot.count}))
            : digest({reinterpret_cast<const char*>(snapshot.bytes.data()), snapshot.bytes.size()});
  }
  return digests.empty() ? "" : digest(digests);
}

bool has_hung(const Cell& cell) {
  return std::ranges::any_of(cell.notes, [](const Note& note) {
    return note.finding.kind == Finding::Kind::runaway_loop ||
           note.finding.kind == Finding::Kind::divergent_barrier;
  });
}

class Judge {
 public:
  Judge(const Case& test, Attempt& attempt, const RunOptions& options)
      : test_(test),
        attempt_(attempt),
        row_(attempt.row),
        options_(options),
        outputs_(test, options) {
    attempt.judging.spoken_for.clear();
    attempt.judging.plan_for(test);
  }

  std::map<std::size_t, Execution> run() {
    attempt_.set_case_timeout(test_.timeout);
    row_.sizes = test_.sizes;
    row_.bytes = test_.work.bytes;
    row_.flops = test_.work.flops;
    for (const std::size_t target : attempt_.targets())
      outputs_.claim_files(attempt_.cell(target).column);
    for (const std::size_t target : attempt_.targets()) run_on(target);
    if (outcomes_.empty()) return {};
    const auto& [first, outcome] = *outcomes_.begin();
    for (const auto& entry : outcomes_) {
      if (entry.first != first) compare(first, entry.first);
    }
    settle_checked(outcome);
    return std::move(kept_);
  }

  std::map<std::size_t, Outcome> gather() {
    gathering_ = attempt_.judging.options.carries_ranges = true;
    attempt_.set_case_timeout(test_.timeout);
    for (const std::size_t target : attempt_.targets()) run_on(target);
    attempt_.judging.options.carries_ranges = false;
    return std::move(outcomes_);
  }

 private:
  /// Says what the verdict rests on. A pass that rests on nothing becomes `unchecked`.
  void settle_checked(const Outcome& outcome) {
    if (options_.keep) row_.digest = digest_of_results(outcome);
    const bool only_links = test_.imported && test_.storage.empty();
    if (outcome.expectations != 0 || only_links || (!outcome.idle && has_assertions(test_))) {
      row_.checked = "expectation";
      return;
    }
    const std::string cause = row_.disagree ? "" : why_unchecked(outcome);
    if (cause.empty()) {
      row_.checked = "agreement";
      return;
    }
    const auto is_confirmed = [&](const auto& entry) {
      const auto& counts = attempt_.cell(entry.first).reference;
      return counts && counts->confirmed + counts->contradicted != 0;
    };
    if (outcome.comparable && !test_.imported && std::ranges::all_of(outcomes_, is_confirmed)) {
      row_.checked = "reference";
      return;
    }
    // A script without a probe tests that its shader runs, and has no way to say so.
    if (test_.imported || !test_.compare || (outcome.exempt && !outcome.comparable)) return;
    if (test_.may_run_alone && outcomes_.size() < 2) return;
    if (!outcome.comparable && printed())
      return;  // Its lines are its result, for a person to read.
    kept_.clear();
    for (const auto& entry : outcomes_) {
      Cell& cell = attempt_.cell(entry.first);
      if (cell.status != Status::pass) continue;
      cell.status = Status::unchecked;
      cell.message = fmt::format(
          "{}: nothing was checked: {}. Add an [expect.NAME] with the right values, or "
          "`compare = false` if the case means to check nothing",
          test_.file, cause);
    }
  }

  [[nodiscard]] bool printed() const {
    return std::ranges::any_of(row_.cells, [](const Cell& cell) {
      return std::ranges::any_of(
          cell.notes, [](const Note& note) { return note.finding.kind == Finding::Kind::print; });
    });
  }

  /// Empty if the backends' agreement shows something.
  [[nodiscard]] std::string why_unchecked(const Outcome& outcome) const {
    if (outcome.idle) return "nothing ran, as no step has a work group";
    if (!outcome.comparable) return "no shader writes to a buffer or image";
    if (is_unordered_) return "every result depends on the order of atomics";
    if (outcomes_.size() < 2) {
      return attempt_.judging.options.budget != 0
                 ? "only one backend gave a result, and the reference could decide none of it"
                 : "only one backend gave a result, so there is none to compare";
    }
    const bool numbers = std::ranges::any_of(outcome.snapshots, [&](const Snapshot& snapshot) {
      return snapshot.computed && holds_a_number(test_.storage[snapshot.storage], snapshot);
    });
    return numbers ? "" : "every result is NaN, so agreement shows nothing";
  }

  void execute(std::size_t target, const Device& device) {
    Cell& cell = attempt_.cell(target);
    Execution execution(test_, device);
    const Outcome& outcome = outcomes_[target] = execution.run(
        attempt_.targets().size() > 1 || options_.keep || options_.repeat > 1 || gathering_);
    cell.emulated = execution.emulated();
    if (outcome.failure_count != 0) {
      cell.status = Status::wrong;
      cell.message = fmt::format("{}", fmt::join(outcome.failures, "\n"));
      const std::size_t more = outcome.failure_count - outcome.failures.size();
      if (more != 0) cell.message += fmt::format("\n{} more expectations fail", more);
      cell.message += explain_group_sizes(test_);
    }
    attempt_.watch(static_cast<int>(target), default_timeout);
    cell.pictures.clear();
    outputs_.add_results(execution, cell);
    if (attempt_.judging.options.budget != 0) {
      const detail::Tally& tally = detail::tally_of(device);
      is_unordered_ = tally.unordered != 0 &&
                      tally.unordered == tally.confirmed + tally.contradicted + tally.undecided;
    }
    if (options_.coverage && row_.coverage.empty() && attempt_.judging.options.budget != 0)
      row_.coverage = list_coverage(detail::tally_of(device).coverage);
    if (options_.explained)
      cell.explanation = detail::explain(device, *options_.explained, outcome.first_wrong);
    if (options_.keep || options_.repeat > 1) kept_.try_emplace(target, std::move(execution));
  }

  void run_on(std::size_t target) {
    Cell& cell = attempt_.cell(target);
    const auto work = [&](const Device& device) { execute(target, device); };
    if (attempt_.is_captured(target)) {
      attempt_.on(target, work, 0, Instrumented::no);
      kept_.erase(target);  // It cannot be run again.
    } else if (attempt_.on(target, work) && attempt_.is_instrumented() &&
               !attempt_.on(target, work, 0, Instrumented::no)) {
      // Checks change what the driver compiles, which can hide its faults.
      cell.message += fmt::format("{}{}: this is so only without the checks compiled in",
                                  cell.message.empty() ? "" : "\n", test_.file);
    }
    if (has_hung(cell) && cell.status == Status::wrong && cell.reference &&
        cell.reference->groups_run < cell.reference->groups) {
      cell.message = fmt::format(
          "{}: that step was kept from the device, so its results are missing", test_.file);
    } else if (outcomes_.contains(target) && outcomes_[target].failure_count != 0) {
      if (const std::string whose = blame(cell); !whose.empty()) cell.message += "\n" + whose;
    }
    if (options_.repeat > 1 && kept_.contains(target))
      repeat_case(test_, kept_.at(target), outcomes_[target], options_.repeat, attempt_, target);
    quote_source(test_, cell);
    if (cell.status != Status::pass || !options_.keep) kept_.erase(target);
  }

  void compare(std::size_t a, std::size_t b) {
    const Outcome& first = outcomes_[a];
    const Outcome& second = outcomes_[b];
    const std::string& a_name = attempt_.cell(a).column;
    const std::string& b_name = attempt_.cell(b).column;
    bool is_listed = false;
    for (std::size_t i = 0; i < first.snapshots.size() && !row_.disagree; ++i) {
      const Snapshot& x = first.snapshots[i];
      const Storage& storage = test_.storage[x.storage];
      const Snapshot& y = second.snapshots[i];
      const auto difference = disagreement(storage, a_name, x, b_name, y);
      if (!difference) continue;
      row_.disagree = true;
      is_listed = x.listing.has_value();
      row_.message = fmt::format("{}:{}: the backends disagree{}: {}", test_.file, storage.line,
                                 x.step ? " after " + step_label(test_, *x.step) : "", *difference);
      if (storage.extent)
        outputs_.add_difference(storage.name, storage.image(),
                                support::heat(*storage.format, x.bytes, y.bytes), row_);
    }
    if (has_hung(attempt_.cell(a)) || has_hung(attempt_.cell(b)))
      return;                             // It must not run unguarded.
    if (attempt_.is_captured(b)) return;  // It has only one step.
    if (is_listed) return;  // A comparing device could not tell what the listing allows.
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
        outputs_.add_difference(fmt::format("{}.step{}", finding.variable, finding.step),
                                {.extent = *extent}, finding.divergence->heat, row_);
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
  bool gathering_ = false;
  bool is_unordered_ = false;
  std::map<std::size_t, Outcome> outcomes_;
  std::map<std::size_t, Execution> kept_;
};

}  // namespace

std::map<std::size_t, Execution> run_case(const Case& test, Attempt& attempt,
                                          const RunOptions& options) {
  return Judge(test, attempt, options).run();
}

std::map<std::size_t, Outcome> gather_results(const Case& test, Attempt& attempt) {
  return Judge(test, attempt, {}).gather();
}

}  // namespace crosskern::conformance
