#include "bench/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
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

/// The part of a column's label that follows its report's name.
std::string_view own_label(const Column& column) {
  return std::string_view(column.label).substr(column.label.rfind(':') + 1);
}

const Column& baseline_of(const Report& report, const Column& column) {
  const Column& first = report.columns[0];
  if (report.command != "compare") return first;
  const std::string_view prefix =
      std::string_view(first.label).substr(0, first.label.rfind(':') + 1);
  const auto same = std::ranges::find(
      report.columns, fmt::format("{}{}", prefix, own_label(column)), &Column::label);
  return same == report.columns.end() ? first : *same;
}

void set_versus(const Report& report, Row& row, Cell& cell) {
  cell.versus.reset();
  const Column& column = column_of(report, cell.column);
  const Column& baseline = baseline_of(report, column);
  const Cell* base = row.cell(baseline.label);
  if (base == nullptr || base == &cell || !base->timing || !cell.timing) return;
  const bool gpu = !base->timing->gpu.samples.empty() && !cell.timing->gpu.samples.empty();
  const conformance::Series& before = gpu ? base->timing->gpu : base->timing->wall;
  const double allowance =
      column.software || baseline.software ? software_allowance : hardware_allowance;
  cell.versus = compare(before, gpu ? cell.timing->gpu : cell.timing->wall,
                        allowance + tick_allowance / before.median);
  cell.versus->baseline = baseline.label;
}

void mark_best(Report& report) {
  std::map<std::vector<std::string>, std::pair<Cell*, int>> best;  // With the number of variants.
  for (Row& row : report.rows) {
    for (Cell& cell : row.cells) {
      cell.best = false;
      if (row.variant.size() <= row.sizes.size()) continue;
      std::vector<std::string> group{row.file, cell.column};
      for (const auto& [name, value] : row.variant) {
        if (std::ranges::count(row.sizes, name) != 0) group.push_back(value);
      }
      auto& [holder, count] = best[group];
      ++count;
      if (!cell.timing) continue;
      if (holder == nullptr ||
          cell.timing->best_clock().median < holder->timing->best_clock().median)
        holder = &cell;
    }
  }
  for (const auto& [group, found] : best) {
    if (found.first != nullptr && found.second > 1) found.first->best = true;
  }
}

bool same_devices(const Report& a, const Report& b) {
  return std::ranges::equal(a.columns, b.columns, [](const Column& x, const Column& y) {
    return x.label == y.label && x.device == y.device && x.driver == y.driver;
  });
}

/// Shards took the cases in turn, so taking from them in turn restores the order.
Report join(std::map<std::uint32_t, Report> shards) {
  Report whole = shards.begin()->second;
  const std::uint32_t count = whole.shard->count;
  whole.rows.clear();
  for (std::size_t i = 0, added = 1; added != 0; ++i) {
    added = 0;
    for (auto& [index, shard] : shards) {
      whole.interrupted = whole.interrupted || shard.interrupted;
      if (i >= shard.rows.size()) continue;
      whole.rows.push_back(std::move(shard.rows[i]));
      ++added;
    }
  }
  if (shards.size() < count) {
    whole.notices.push_back(fmt::format("only {} of {} shards are here", shards.size(), count));
    whole.interrupted = true;
  }
  whole.shard.reset();
  return whole;
}

std::vector<NamedReport> join_shards(std::vector<NamedReport> reports) {
  std::vector<NamedReport> joined;
  std::vector<std::map<std::uint32_t, Report>> shards;
  for (NamedReport& given : reports) {
    const Report& report = given.report;
    auto run = std::ranges::find_if(shards, [&](const auto& parts) {
      if (!report.shard || parts.empty() || parts.contains(report.shard->index)) return false;
      const Report& other = parts.begin()->second;
      return other.shard->count == report.shard->count && other.command == report.command &&
             same_devices(other, report);
    });
    if (run == shards.end()) {
      joined.push_back({given.name, report.shard ? Report{} : report});
      run = shards.emplace(shards.end());
    }
    if (report.shard) run->emplace(report.shard->index, report);
  }
  for (std::size_t i = 0; i < joined.size(); ++i) {
    if (!shards[i].empty()) joined[i].report = join(std::move(shards[i]));
  }
  return joined;
}

std::string short_name(const Row& row) {
  return Row{.file = std::filesystem::path(row.file).filename().string(), .variant = row.variant}
      .name();
}

/// For each row of `other`, the row of `all` that is the same case, if there is one.
std::vector<std::optional<std::size_t>> match_rows(const std::vector<Row>& all,
                                                   const std::vector<Row>& other) {
  if (all.size() == 1 && other.size() == 1) return {0};
  std::multimap<std::string, std::size_t> by_name;
  for (std::size_t i = 0; i < all.size(); ++i) by_name.emplace(all[i].name(), i);
  std::vector<std::optional<std::size_t>> matches(other.size());
  for (std::size_t i = 0; i < other.size(); ++i) {
    const auto found = by_name.lower_bound(other[i].name());
    if (found == by_name.end() || found->first != other[i].name()) continue;
    matches[i] = found->second;
    by_name.erase(found);
  }
  // Another machine or checkout has other folders, so a name that is unique without them will do.
  std::map<std::string, std::array<std::vector<std::size_t>, 2>> left;
  for (const auto& [name, index] : by_name) left[short_name(all[index])][0].push_back(index);
  for (std::size_t i = 0; i < other.size(); ++i) {
    if (!matches[i]) left[short_name(other[i])][1].push_back(i);
  }
  for (const auto& [name, sides] : left) {
    if (sides[0].size() == 1 && sides[1].size() == 1) matches[sides[1][0]] = sides[0][0];
  }
  return matches;
}

void add_report(Report& all, const std::string& name, Report report) {
  const auto relabel = [&](std::string& label) { label = name + ":" + label; };
  for (Column& column : report.columns) {
    relabel(column.label);
    all.columns.push_back(column);
  }
  for (const std::string& notice : report.notices)
    all.notices.push_back(fmt::format("{}: {}", name, notice));
  if (report.interrupted) all.notices.push_back(name + " is incomplete");
  const auto matches = match_rows(all.rows, report.rows);
  for (std::size_t i = 0; i < report.rows.size(); ++i) {
    Row& row = report.rows[i];
    for (Cell& cell : row.cells) {
      relabel(cell.column);
      if (!row.disagree || cell.status != Status::pass) continue;
      cell.status = Status::wrong;
      cell.message = row.message;
    }
    row.disagree = false;
    row.message.clear();
    if (!matches[i] || all.rows[*matches[i]].size != row.size) {
      all.rows.push_back(std::move(row));
      continue;
    }
    Row& same = all.rows[*matches[i]];
    if (same.bytes != row.bytes || same.flops != row.flops) same.bytes = same.flops = 0;
    same.cells.insert(same.cells.end(), row.cells.begin(), row.cells.end());
    same.settle();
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
  mark_best(report);
}

Report compare_reports(std::vector<NamedReport> reports) {
  reports = join_shards(std::move(reports));
  Report all{
      .command = "compare", .version = std::string(version()), .date = reports.back().report.date};
  if (reports.size() == 1) {
    all = std::move(reports[0].report);
  } else {
    std::set<std::string> stems;
    for (const NamedReport& given : reports)
      stems.insert(std::filesystem::path(given.name).stem().string());
    std::set<std::string> taken;
    for (NamedReport& given : reports) {
      std::string name = stems.size() == reports.size()
                             ? std::filesystem::path(given.name).stem().string()
                             : given.name;
      while (!taken.insert(name).second) name += '\'';
      add_report(all, name, std::move(given.report));
    }
  }
  rank(all);
  return all;
}

std::vector<std::string> regressions(const Report& report, std::optional<double> percent) {
  std::vector<std::string> lines;
  bool judged = false;
  for (const Row& row : report.rows) {
    for (const Cell& cell : row.cells) {
      const Column& baseline = baseline_of(report, column_of(report, cell.column));
      const Cell* base = row.cell(baseline.label);
      const bool same_report =
          cell.column.starts_with(baseline.label.substr(0, baseline.label.rfind(':') + 1));
      if (base == nullptr || base == &cell || base->status != Status::pass) continue;
      if (report.command == "compare" && same_report) continue;
      const bool failed = cell.status != Status::pass && cell.known_failure.empty() &&
                          (cell.status != Status::unsupported || percent);
      if (failed) {
        lines.push_back(fmt::format("{}: {} on {}, but it passes on {}", row.name(),
                                    name(cell.status), cell.column, baseline.label));
      }
      judged = judged || failed || cell.versus;
      if (percent && cell.versus && cell.versus->verdict == "slower" &&
          cell.versus->ratio > 1 + *percent / 100) {
        lines.push_back(fmt::format("{}: {:.1f}% slower on {} than on {}, over the {:g}% allowed",
                                    row.name(), (cell.versus->ratio - 1) * 100, cell.column,
                                    baseline.label, *percent));
      }
    }
  }
  if (percent && !judged) {
    throw Error(Errc::invalid_argument,
                "--fail-if-slower has nothing to judge: no case is timed on both sides");
  }
  return lines;
}

}  // namespace crosskern::bench
