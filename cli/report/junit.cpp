// JUnit XML: a suite for each device, one for disagreement between them, and one for a run
// that is not whole.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include "cli/report/formats.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;

struct Counts {
  std::size_t tests = 0;
  std::size_t failures = 0;
  std::size_t errors = 0;
  std::size_t skipped = 0;
  double seconds = 0;

  /// Without `skipped`, which Jenkins' schema allows on a suite but not on the root.
  [[nodiscard]] std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", tests, failures,
                       errors, seconds);
  }
};

std::string test_case(const Row& row, const Cell& cell, std::initializer_list<Counts*> tallies) {
  const bool skipped = cell.status == Status::unsupported || !cell.known_failure.empty();
  const bool failed = cell.status == Status::wrong || cell.status == Status::unchecked;
  const std::string_view tag = cell.status == Status::pass ? ""
                               : skipped                   ? "skipped"
                               : failed                    ? "failure"
                                                           : "error";
  for (Counts* counts : tallies) {
    ++counts->tests;
    counts->failures += tag == "failure" ? 1 : 0;
    counts->errors += tag == "error" ? 1 : 0;
    counts->skipped += skipped ? 1 : 0;
    counts->seconds += cell.seconds;
  }
  std::string body;
  if (!tag.empty()) {
    const std::string message = cell.full_message();
    const std::string& summary = cell.known_failure.empty() ? message : cell.known_failure;
    body = fmt::format(
        R"(<{0} message="{1}"{2}>{3}</{0}>)", tag, escape(summary.substr(0, summary.find('\n'))),
        skipped ? "" : fmt::format(R"( type="{}")", name(cell.status)), escape(message));
  }
  std::string output = cell.timing ? spell_series(cell.timing->best_clock()) + "\n" : "";
  for (const Note& note : cell.notes)
    output += note.finding.failure ? "" : note.finding.message + "\n";
  if (!output.empty()) body += fmt::format("<system-out>{}</system-out>", escape(output));
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\" time=\"{:.3f}\">{}</testcase>\n",
                     escape(cell.column), escape(row.name()), cell.seconds, body);
}

}  // namespace

std::string to_junit(const Report& report) {
  Counts total;
  std::string suites;
  const auto add_suite = [&](const std::string& title, const Counts& counts,
                             const std::string& body) {
    suites += fmt::format("  <testsuite name=\"{}\" {} skipped=\"{}\">\n{}  </testsuite>\n",
                          escape(title), counts.attributes(), counts.skipped, body);
  };
  // A CI server follows a test by its name, so a case that regressed fails under its own.
  std::map<std::pair<std::string, std::string>, std::string> regressions;
  for (const auto& [text, row, column] : report.regressions)
    regressions[{row, column}] += text + "\n";
  for (const Column& column : report.columns) {
    Counts counts;
    std::string body =
        fmt::format("    <properties><property name=\"device\" value=\"{}\"/></properties>\n",
                    escape(spell_device(column)));
    for (const Row& row : report.rows) {
      const Cell* cell = row.cell(column.label);
      const auto regression = regressions.find({row.name(), column.label});
      if (regression != regressions.end()) {
        const Cell failed{
            .column = column.label,
            .status = Status::wrong,
            .message = regression->second + (cell != nullptr ? cell->full_message() : ""),
            .timing = cell != nullptr ? cell->timing : std::nullopt};
        body += test_case(row, failed, {&counts, &total});
      } else if (cell != nullptr) {
        body += test_case(row, *cell, {&counts, &total});
      }
    }
    add_suite(column.label, counts, body);
  }
  Counts counts;
  std::string body;
  for (const Row& row : report.rows) {
    if (row.disagree)
      body += test_case(row, {"agreement", Status::wrong, row.message}, {&counts, &total});
  }
  if (const auto lost = regressions.find({}); lost != regressions.end())
    body += test_case({.file = "the backends"}, {"regression", Status::wrong, lost->second},
                      {&counts, &total});
  if (counts.tests != 0) add_suite("comparison", counts, body);

  // A CI server reads no exit status, so what fails the run as a whole is a test too.
  std::string fault;
  if (report.interrupted) {
    fault = fmt::format("the run is incomplete, so some cases have no result\n{}",
                        fmt::join(report.notices, "\n"));
  } else if (total.tests != 0 && overall_status(report, true) == Status::unsupported) {
    fault = "nothing ran: every case is unsupported";
  }
  if (!fault.empty()) {
    counts = {};
    body = test_case({.file = "the whole run"}, {"run", Status::invalid, fault}, {&counts, &total});
    add_suite("run", counts, body);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"crosskern {}\" "
      "{}>\n{}</testsuites>\n",
      escape(report.command), total.attributes(), suites);
}

}  // namespace crosskern::cli
