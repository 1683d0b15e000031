#include "conformance/report/known_failures.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "conformance/case/limits.hpp"
#include "conformance/case/toml/document.hpp"
#include "support/file.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {

namespace {

/// Only `*` and `?` are wildcards: brackets are part of a variant's name.
bool matches_whole(std::string pattern, const std::string& text) {
  support::replace_all(pattern, "\\", "\\\\");
  support::replace_all(pattern, "[", "\\[");
  return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
}

// A device that is known to be wrong differs from the others. That could hide a fault of theirs,
// unless the reference confirms all that they wrote.
void excuse_disagreement(Row& row) {
  const auto is_known = [](const Cell& cell) { return !cell.known_failure.empty(); };
  const auto is_explained = [&](const Cell& cell) {
    return is_known(cell) || cell.status == Status::unsupported ||
           (cell.reference && cell.reference->confirms_all());
  };
  if (!row.disagree || std::ranges::none_of(row.cells, is_known) ||
      std::ranges::count(row.cells, Status::pass, &Cell::status) == 0 ||
      !std::ranges::all_of(row.cells, is_explained)) {
    return;
  }
  row.disagree = false;
  if (row.checked == "agreement") row.checked = "reference";
}

}  // namespace

bool matches(std::string_view pattern, std::string_view text) {
  return matches_whole(fmt::format("*{}*", pattern), std::string(text));
}

bool names_case(std::string_view pattern, std::string_view name) {
  const bool open_end = support::contains(pattern, "*");
  const auto is_in = [&](std::string_view marks, std::size_t at) {
    return at >= name.size() || marks.find(name[at]) != std::string_view::npos;
  };
  // Of the dots, only that of the file's ending ends a part: "blur" is not "blur.fast.toml".
  const std::size_t variant = name.ends_with(']') ? name.rfind('[') : name.size();
  const std::size_t ending = name.rfind('.', variant);
  for (std::size_t start = 0; start < name.size(); ++start) {
    if (start != 0 && !is_in("/[,", start - 1) && !is_in("/[", start)) continue;
    const std::size_t end = start + pattern.size();
    if (!open_end && end != ending && !is_in("/[],", end) && !pattern.ends_with('/')) continue;
    if (matches_whole(std::string(pattern) + "*", std::string(name.substr(start)))) return true;
  }
  return false;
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
      if (entry.cases.back().empty()) pattern.place.fail("a name in 'cases' is empty");
    }
    if (const Node* backend = node.find("backend")) {
      entry.backend = backend->text("'backend'");
      if (!support::find_named<Backend>(entry.backend))
        backend->place.fail("'backend' must be vulkan or gl");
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
                                   [&](const auto& pattern) { return names_case(pattern, title); });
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
    excuse_disagreement(row);
    row.settle();
  }
}

}  // namespace crosskern::conformance
