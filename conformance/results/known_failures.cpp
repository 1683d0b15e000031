#include "conformance/results/known_failures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "conformance/limits.hpp"
#include "conformance/readers/document.hpp"
#include "support/file.hpp"

namespace crosskern::conformance {

bool matches(std::string_view pattern, std::string_view text) {
  const auto same = [](char given, char wanted) { return wanted == '?' || wanted == given; };
  while (!pattern.empty()) {
    const std::string_view part = pattern.substr(0, pattern.find('*'));
    const auto* found = std::search(text.begin(), text.end(), part.begin(), part.end(), same);
    if (found == text.end() && !part.empty()) return false;
    text = {found + part.size(), text.end()};
    pattern.remove_prefix(std::min(part.size() + 1, pattern.size()));
  }
  return true;
}

std::vector<KnownFailure> read_known_failures(const std::filesystem::path& path) {
  const std::string file = path.string();
  const Node root =
      parse_document(support::decode_text(support::read_file(path, limits::case_file), file), file);
  check_format_version(root);
  root.allow("the table of known failures", {"format", "failures"});
  std::vector<KnownFailure> table;
  const Node* failures = root.find("failures");
  if (failures == nullptr) return table;
  for (const Node& node : failures->items()) {
    node.allow("a failure", {"cases", "backend", "driver", "status", "reason"});
    KnownFailure& entry =
        table.emplace_back(KnownFailure{.place = fmt::format("{}:{}", file, node.place.line)});
    for (const Node& pattern : node.require("cases", "a failure").items()) {
      entry.cases.push_back(pattern.text("'cases'"));
    }
    if (const Node* backend = node.find("backend")) {
      entry.backend = backend->text("'backend'");
      if (!parse_backend(entry.backend)) backend->place.fail("'backend' must be vulkan or gl");
    }
    if (const Node* driver = node.find("driver")) entry.driver = driver->text("'driver'");
    const Node& status = node.require("status", "a failure");
    if (status.text("'status'") == "crashed") {
      entry.status = Status::crashed;
    } else if (status.text("'status'") != "wrong") {
      status.place.fail("'status' must be wrong or crashed");
    }
    entry.reason = node.require("reason", "a failure").text("'reason'");
    if (entry.reason.empty()) node.place.fail("a failure needs a reason");
  }
  return table;
}

void apply_known_failures(const std::vector<KnownFailure>& table, Report& report) {
  for (Row& row : report.rows) {
    const std::string title = row.name();
    for (Cell& cell : row.cells) {
      const Column& column = *std::ranges::find(report.columns, cell.column, &Column::label);
      const auto entry = std::ranges::find_if(table, [&](const KnownFailure& known) {
        return (known.backend.empty() || known.backend == column.backend) &&
               matches(known.driver, column.driver) &&
               std::ranges::any_of(known.cases,
                                   [&](const auto& pattern) { return matches(pattern, title); });
      });
      if (entry == table.end()) continue;
      if (cell.status == entry->status) {
        cell.known_failure = entry->reason;
      } else if (cell.status == Status::pass) {
        cell.status = Status::wrong;
        cell.message =
            fmt::format("{}: this is listed as a known failure, but it passes", entry->place);
      }
    }
    row.settle();
  }
}

}  // namespace crosskern::conformance
