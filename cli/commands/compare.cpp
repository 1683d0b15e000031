// `crosskern compare`: sets saved results side by side, or joins shards.
#include <algorithm>

#include "bench/comparison.hpp"
#include "cli/sessions.hpp"
#include "conformance/case/limits.hpp"
#include "conformance/report/json.hpp"
#include "support/file.hpp"
#include "support/names.hpp"
#include "support/text.hpp"

namespace crosskern::cli {

using namespace conformance;

namespace {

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

}  // namespace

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
    status = worst(status, overall_status(report, options.allow_unsupported || report.built_in));
  }
  return static_cast<int>(report.interrupted ? worst(status, Status::invalid) : status);
}

}  // namespace crosskern::cli
