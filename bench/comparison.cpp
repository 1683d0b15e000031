#include "bench/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "bench/ranking.hpp"

namespace crosskern::bench {
namespace {

using conformance::Cell;
using conformance::Column;
using conformance::Report;
using conformance::Row;
using conformance::Status;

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
  for (const auto& [name, index] : by_name) left[all[index].short_name()][0].push_back(index);
  for (std::size_t i = 0; i < other.size(); ++i) {
    if (!matches[i]) left[other[i].short_name()][1].push_back(i);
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
  all.interrupted = all.interrupted || report.interrupted;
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

/// Files are called by their stems, if those differ.
void shorten_names(std::vector<NamedReport>& runs) {
  const auto stem = [](const NamedReport& run) {
    return std::filesystem::path(run.name).stem().string();
  };
  std::set<std::string> stems;
  for (const NamedReport& run : runs) stems.insert(stem(run));
  std::set<std::string> taken;
  for (NamedReport& run : runs) {
    if (stems.size() == runs.size()) run.name = stem(run);
    while (!taken.insert(run.name).second) run.name += '\'';
  }
}

bool has_label(const Report& report, const std::string& label) {
  return std::ranges::count(report.columns, label, &Column::label) != 0;
}

/// Two runs with no backend in common are a comparison of backends, in which none is lost.
void compare_setups(const NamedReport& base, const NamedReport& later, Report& all) {
  const auto& columns = later.report.columns;
  const bool overlap = std::ranges::any_of(
      columns, [&](const Column& column) { return has_label(base.report, column.label); });
  for (const auto& [has, lacks] : {std::pair(&base, &later), std::pair(&later, &base)}) {
    for (const Column& column : has->report.columns) {
      if (has_label(lacks->report, column.label)) continue;
      const bool lost = has == &base && (overlap || columns.empty());
      const std::string text = fmt::format("backend {} is in {}, but absent from {}", column.label,
                                           has->name, lacks->name);
      lost ? all.regressions.push_back({text}) : all.notices.push_back(text);
    }
  }
  if (base.report.checks != later.report.checks) {
    all.notices.push_back(fmt::format("{} ran with the checks [{}], but {} with [{}]", base.name,
                                      fmt::join(base.report.checks, ", "), later.name,
                                      fmt::join(later.report.checks, ", ")));
  }
}

bool fails(const Cell& cell) {
  return cell.status != Status::pass && cell.status != Status::unsupported;
}

class RegressionFinder {
 public:
  RegressionFinder(Report& report, std::optional<double> percent)
      : report_(report), percent_(percent) {}

  void run() {
    const bool several = report_.command == "compare";
    for (const Row& row : report_.rows) {
      for (const Column& column : report_.columns) {
        const Column& baseline = baseline_of(report_, column);
        if (several ? run_of(column) != run_of(baseline) : &column != &baseline)
          judge(row, column, baseline);
      }
    }
    if (percent_ && !timed_ && report_.regressions.empty() && !report_.interrupted) {
      throw Error(Errc::invalid_argument,
                  "--fail-if-slower has nothing to judge: no case is timed on both sides");
    }
  }

 private:
  void judge(const Row& row, const Column& column, const Column& baseline) {
    const Cell* cell = row.cell(column.label);
    const Cell* base = row.cell(baseline.label);
    const auto add = [&](bool regressed, const std::string& cause) {
      const std::string text = fmt::format("{}: {}", row.name(), cause);
      regressed ? report_.regressions.push_back({text, row.name(), column.label})
                : report_.notices.push_back(text);
    };
    if (cell == nullptr) {
      if (base == nullptr) return;
      add(base->status != Status::unsupported,
          fmt::format("absent from {}, but it is in {}", column.label, baseline.label));
      return;
    }
    const std::string result = fmt::format("{} on {}", name(cell->status), column.label);
    const bool known = !cell->known_failure.empty();
    if (base == nullptr) {
      add(fails(*cell) && !known, fmt::format("{}, and absent from {}", result, baseline.label));
      return;
    }
    const bool worse = base->status == Status::pass
                           ? cell->status != Status::pass
                           : fails(*cell) && (!fails(*base) || !base->known_failure.empty());
    if (worse && !known) {
      add(true, fmt::format("{}, but {} on {}", result,
                            base->status == Status::pass ? "it passes" : name(base->status),
                            baseline.label));
    } else if (percent_ && base->timing && !cell->timing && !known) {
      add(true, fmt::format("not timed on {}, but it is on {}", column.label, baseline.label));
    }
    if (!percent_ || !cell->versus) return;
    timed_ = true;
    if (cell->versus->verdict == "slower" && cell->versus->ratio > 1 + *percent_ / 100) {
      add(true,
          fmt::format("{:.1f}% slower on {} than on {}, over the {:g}% allowed",
                      (cell->versus->ratio - 1) * 100, column.label, baseline.label, *percent_));
    }
  }

  Report& report_;
  std::optional<double> percent_;
  bool timed_ = false;
};

}  // namespace

Report compare_runs(std::vector<NamedReport> runs, std::optional<double> percent) {
  Report all{
      .command = "compare", .version = std::string(version()), .date = runs.back().report.date};
  if (runs.size() == 1) {
    all = std::move(runs[0].report);
  } else {
    shorten_names(runs);
    for (std::size_t i = 1; i < runs.size(); ++i) compare_setups(runs[0], runs[i], all);
    for (NamedReport& run : runs) add_report(all, run.name, std::move(run.report));
  }
  rank(all);
  if (runs.size() > 1 || percent) RegressionFinder(all, percent).run();
  return all;
}

}  // namespace crosskern::bench
