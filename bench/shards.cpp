#include "bench/shards.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace crosskern::bench {
namespace {

using conformance::Column;
using conformance::Report;
using Shards = std::map<std::uint32_t, Report>;

bool same_device(const Column& a, const Column& b) {
  return a.label == b.label && a.device == b.device && a.driver == b.driver;
}

/// 0 if `shard` cannot belong to the run, and higher the more the two have in common.
int fit(const Shards& run, const Report& shard) {
  if (run.empty() || run.contains(shard.shard->index)) return 0;
  const Report& other = run.begin()->second;
  if (other.shard->count != shard.shard->count || other.command != shard.command) return 0;
  return 1 + (other.shard->list == shard.shard->list ? 2 : 0) +
         (std::ranges::equal(other.columns, shard.columns, same_device) ? 1 : 0);
}

/// The digest decides. Files without one still show some faults by their sizes: the first shards
/// of a list have at most one case more than the rest.
bool from_one_list(const Shards& shards) {
  const Report& first = shards.begin()->second;
  std::size_t previous = first.rows.size();
  for (const auto& [index, shard] : shards) {
    if (shard.shard->list != first.shard->list) return false;
    if (first.interrupted || shard.interrupted) continue;
    if (shard.rows.size() > previous || shard.rows.size() + 1 < first.rows.size()) return false;
    previous = shard.rows.size();
  }
  return true;
}

void add_devices(Report& whole, const Report& shard) {
  for (const Column& column : shard.columns) {
    const auto known = std::ranges::find(whole.columns, column.label, &Column::label);
    if (known == whole.columns.end()) {
      whole.columns.push_back(column);
    } else if (!same_device(*known, column)) {
      whole.notices.push_back(fmt::format("shard {} ran {} on another device: {}, {}",
                                          shard.shard->index, column.label, column.device,
                                          column.driver));
    }
  }
}

Report join(Shards shards) {
  Report whole = shards.begin()->second;
  const std::uint32_t count = whole.shard->count;
  const auto spoil = [&](std::string cause) {
    whole.notices.push_back(std::move(cause));
    whole.interrupted = true;
  };
  if (shards.size() < count)
    spoil(fmt::format("only {} of {} shards are here", shards.size(), count));
  if (!from_one_list(shards))
    spoil("the shards were cut from different lists of cases, so a case may be in none");
  for (const auto& [index, shard] : shards) {
    if (shard.interrupted) spoil(fmt::format("shard {} was interrupted", index));
    add_devices(whole, shard);
    for (const std::string& notice : shard.notices) {
      if (std::ranges::count(whole.notices, notice) == 0) whole.notices.push_back(notice);
    }
  }
  for (const auto& [index, shard] : shards) {
    for (const Column& column : whole.columns) {
      if (!shard.rows.empty() &&
          std::ranges::count(shard.columns, column.label, &Column::label) == 0)
        spoil(fmt::format("backend {} is absent from shard {}", column.label, index));
    }
    if (shard.checks != whole.checks) {
      spoil(fmt::format("shard {} ran with the checks [{}], but shard {} with [{}]",
                        whole.shard->index, fmt::join(whole.checks, ", "), index,
                        fmt::join(shard.checks, ", ")));
    }
  }
  // Shards took the cases in turn, so taking from them in turn restores the order.
  whole.rows.clear();
  for (std::size_t i = 0, added = 1; added != 0; ++i) {
    added = 0;
    for (auto& [index, shard] : shards) {
      if (i >= shard.rows.size()) continue;
      whole.rows.push_back(std::move(shard.rows[i]));
      ++added;
    }
  }
  whole.shard.reset();
  return whole;
}

}  // namespace

std::vector<NamedReport> join_shards(std::vector<NamedReport> reports) {
  std::vector<NamedReport> joined;
  std::vector<Shards> runs;  // One for each of `joined`; empty for a report that is no shard.
  for (NamedReport& given : reports) {
    if (!given.report.shard) {
      joined.push_back(std::move(given));
      runs.emplace_back();
      continue;
    }
    auto run =
        std::ranges::max_element(runs, {}, [&](const Shards& r) { return fit(r, given.report); });
    if (run == runs.end() || fit(*run, given.report) == 0) {
      joined.push_back({given.name, {}});
      run = runs.emplace(runs.end());
    }
    const std::uint32_t index = given.report.shard->index;
    run->emplace(index, std::move(given.report));
  }
  for (std::size_t i = 0; i < joined.size(); ++i) {
    if (!runs[i].empty()) joined[i].report = join(std::move(runs[i]));
  }
  return joined;
}

}  // namespace crosskern::bench
