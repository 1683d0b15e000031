#include "bench/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "bench/statistics.hpp"

namespace crosskern::bench {
namespace {

using conformance::Cell;
using conformance::Column;
using conformance::Report;
using conformance::Row;
using conformance::Status;

// What two runs of the same work differ by: clocks and memory placement on a GPU, and everything
// else that the machine does on a software driver. Very short times also feel the clock's tick.
constexpr double hardware_allowance = 0.02;
constexpr double software_allowance = 0.15;
constexpr double tick_allowance = 0.25e-6;

const Column& column_of(const Report& report, const std::string& label) {
  return *std::ranges::find(report.columns, label, &Column::label);
}

conformance::Versus versus(const Report& report, const Cell& base, const Cell& cell) {
  const bool gpu = !base.timing->gpu.samples.empty() && !cell.timing->gpu.samples.empty();
  const conformance::Series& before = gpu ? base.timing->gpu : base.timing->wall;
  const bool software =
      column_of(report, base.column).software || column_of(report, cell.column).software;
  return compare(
      before, gpu ? cell.timing->gpu : cell.timing->wall,
      (software ? software_allowance : hardware_allowance) + tick_allowance / before.median);
}

void set_versus(const Report& report, Row& row, Cell& cell) {
  cell.versus.reset();
  const Cell* base = row.cell(baseline_of(report, column_of(report, cell.column)).label);
  if (base == nullptr || base == &cell || !base->timing || !cell.timing) return;
  cell.versus = versus(report, *base, cell);
  cell.versus->baseline = base->column;
}

/// The variants of one case and size on one device.
struct Rivals {
  const Row* first = nullptr;  ///< That was timed.
  Cell* fastest = nullptr;
  int count = 0;
  std::set<std::string> results;  ///< The digests of those that no expectation checked.
};

void rank_variants(Report& report) {
  std::map<std::vector<std::string>, Rivals> groups;
  for (Row& row : report.rows) {
    for (Cell& cell : row.cells) {
      cell.best = false;
      cell.versus_variant.reset();
      if (row.variant.size() <= row.sizes.size()) continue;
      std::vector<std::string> key{row.file, cell.column};
      for (const auto& [name, value] : row.variant) {
        if (std::ranges::count(row.sizes, name) != 0) key.push_back(value);
      }
      Rivals& rivals = groups[key];
      ++rivals.count;
      if (cell.timing && rivals.first == nullptr) {
        rivals.first = &row;
      } else if (cell.timing) {
        cell.versus_variant = versus(report, *rivals.first->cell(cell.column), cell);
        cell.versus_variant->baseline = rivals.first->short_name();
      }
      if (!cell.timing || row.checked == "nothing") continue;
      rivals.results.insert(row.digest);
      if (rivals.fastest == nullptr ||
          cell.timing->best_clock().median < rivals.fastest->timing->best_clock().median) {
        rivals.fastest = &cell;
      }
    }
  }
  for (const auto& [key, rivals] : groups) {
    if (rivals.results.size() == 1 && rivals.count > 1) rivals.fastest->best = true;
    if (rivals.results.size() <= 1) continue;
    const std::string notice = fmt::format(
        "{}: its variants give different results, so none is the best; add an expectation to say "
        "which are right",
        key[0]);
    if (std::ranges::count(report.notices, notice) == 0) report.notices.push_back(notice);
  }
}

}  // namespace

void rank(Report& report) {
  for (Row& row : report.rows) {
    for (Cell& cell : row.cells) {
      if (cell.status != Status::pass || row.disagree) cell.timing.reset();
      if (!cell.timing) continue;
      summarize(cell.timing->gpu);
      summarize(cell.timing->wall);
    }
    for (Cell& cell : row.cells) set_versus(report, row, cell);
  }
  rank_variants(report);
}

const Column& baseline_of(const Report& report, const Column& column) {
  const Column& first = report.columns[0];
  if (report.command != "compare") return first;
  const auto same = std::ranges::find(
      report.columns, fmt::format("{}:{}", run_of(first), own_label(column)), &Column::label);
  return same == report.columns.end() ? first : *same;
}

}  // namespace crosskern::bench
