#include "conformance/session/repeat.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace crosskern::conformance {
namespace {

/// Where a later run differs from the first, by the rules that hold between two backends.
std::optional<std::string> variation(const Case& test, const Outcome& first, const Outcome& later,
                                     std::uint64_t run) {
  const std::string name = fmt::format("run {}", run);
  if (later.failures != first.failures)
    return later.failures.empty() ? name + " meets the expectations"
                                  : fmt::format("in {}, {}", name, later.failures[0]);
  for (std::size_t i = 0; i < first.snapshots.size(); ++i) {
    const Snapshot& snapshot = first.snapshots[i];
    const auto difference =
        disagreement(test.storage[snapshot.storage], "run 1", snapshot, name, later.snapshots[i]);
    if (!difference) continue;
    return snapshot.step
               ? fmt::format("after {}, {}", step_label(test, *snapshot.step), *difference)
               : *difference;
  }
  return std::nullopt;
}

}  // namespace

void repeat_case(const Case& test, const Execution& execution, const Outcome& first,
                 std::uint64_t runs, Attempt& attempt, std::size_t target) {
  Cell& cell = attempt.cell(target);
  if (cell.status != Status::pass && cell.status != Status::wrong) return;
  const bool first_fails = cell.status == Status::wrong;
  std::string message = std::exchange(cell.message, {});
  Repeats repeats{.runs = 1, .failed = first_fails ? 1U : 0U};
  std::string where;
  cell.status = Status::pass;  // Attempt::on() runs nothing for a cell that has failed.
  attempt.on(target, [&](const Device& device) {
    for (; repeats.runs < runs; ++repeats.runs) {
      attempt.watch(static_cast<int>(target));
      if (attempt.judging.options.budget != 0) attempt.judging.begin(device);
      const Outcome outcome = execution.afresh().run(true);
      // Only the first run that fails shows its findings.
      bool fails = outcome.failure_count != 0;
      for (Finding& finding : attempt.take_findings()) {
        fails = fails || finding.failure;
        if (finding.failure && repeats.failed == 0) cell.notes.push_back({std::move(finding)});
      }
      repeats.failed += fails ? 1 : 0;
      auto difference = variation(test, first, outcome, repeats.runs + 1);
      if (!difference && fails != first_fails)
        difference = fmt::format("run {} has {} finding", repeats.runs + 1, fails ? "a" : "no");
      if (difference && repeats.varied++ == 0) where = *difference;
    }
  });
  const auto add = [&](const std::string& line) {
    message += (message.empty() ? "" : "\n") + line;
  };
  if (!cell.message.empty()) add(fmt::format("in run {}, {}", repeats.runs + 1, cell.message));
  if (repeats.failed != 0)
    add(fmt::format("{}: it fails in {} of {} runs", test.file, repeats.failed, repeats.runs));
  if (repeats.varied != 0) {
    add(fmt::format("{}: the result varies: {} of {} runs differ from the first: {}", test.file,
                    repeats.varied, repeats.runs, where));
  }
  if (repeats.failed + repeats.varied != 0) cell.status = worst(cell.status, Status::wrong);
  cell.message = std::move(message);
  cell.repeats = repeats;
}

}  // namespace crosskern::conformance
