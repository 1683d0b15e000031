#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "cli/report/formats.hpp"
#include "cli/terminal.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;

/// Three figures, without an exponent.
std::string figures(double value) {
  return fmt::format("{:.{}f}", value,
                     value >= 99.95   ? 0
                     : value >= 9.995 ? 1
                     : value >= 0.1   ? 2
                                      : 3);
}

std::pair<double, std::string_view> time_unit(double seconds) {
  if (seconds >= 1) return {1, "s"};
  return seconds >= 1e-3 ? std::pair{1e-3, "ms"} : std::pair{1e-6, "us"};
}

std::string spell_rate(double rate, double peak, std::string_view unit) {
  return figures(rate) + " " + std::string(unit) +
         (peak > 0 ? fmt::format(" ({:.0f}%)", 100 * rate / peak) : "");
}

}  // namespace

std::string escape(std::string_view text) {
  std::string out;
  for (const char c : printable(text, true)) {
    switch (c) {
      case '&': out += "&amp;"; break;
      case '<': out += "&lt;"; break;
      case '>': out += "&gt;"; break;
      case '"': out += "&quot;"; break;
      case '\'': out += "&#39;"; break;
      default: out += c;
    }
  }
  return out;
}

std::string spell_time(double seconds) {
  const auto [unit, symbol] = time_unit(seconds);
  return fmt::format("{} {}", figures(seconds / unit), symbol);
}

std::string spell_series(const Series& series) {
  if (series.samples.empty()) return "-";
  const double unit = time_unit(series.median).first;
  return fmt::format("{} ({}-{})", spell_time(series.median), figures(series.low / unit),
                     figures(series.high / unit));
}

std::string spell_rates(const Row& row, const Cell& cell, const Column& column) {
  const double seconds = cell.timing->best_clock().median;
  std::vector<std::string> rates;
  if (row.bytes > 0)
    rates.push_back(
        spell_rate(row.bytes / seconds / 1e9, cell.timing->peak_bytes_per_second / 1e9, "GB/s"));
  if (row.flops > 0) {
    const double unit = row.flops / seconds >= 1e11 && !column.software ? 1e12 : 1e9;
    rates.push_back(spell_rate(row.flops / seconds / unit, cell.timing->peak_flops / unit,
                               unit == 1e9 ? "GFLOP/s" : "TFLOP/s"));
  }
  return fmt::format("{}", fmt::join(rates, ", "));
}

std::string spell_versus(const Versus& versus) {
  return fmt::format("{}x ({}-{}) {}", figures(versus.ratio), figures(versus.low),
                     figures(versus.high), versus.verdict);
}

std::string spell_status(const Cell& cell) {
  return std::string(name(cell.status)) + (cell.known_failure.empty() ? "" : " (known)");
}

std::string spell_variant(const Row& row) {
  std::string text;
  for (const auto& [name, value] : row.variant)
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, value);
  return text;
}

std::string spell_counts(const Report& report, const Column& column) {
  std::map<std::pair<Status, std::string>, std::size_t> counts;
  for (const Row& row : report.rows) {
    if (const Cell* cell = row.cell(column.label)) ++counts[{cell->status, spell_status(*cell)}];
  }
  std::string text;
  for (const auto& [status, count] : counts)
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, status.second);
  return text.empty() ? "no cases" : text;
}

std::string spell_device(const Column& column) {
  if (column.device.empty()) return "no device";
  return fmt::format("{}, {}{}", column.device, column.driver,
                     column.software ? " (software driver)" : "");
}

Checked spell_checked(const Row& row) {
  if (row.checked != "agreement" && row.checked != "reference")
    return {row.checked, row.checked == "expectation"};
  const auto judged = std::ranges::find_if(
      row.cells, [](const Cell& cell) { return cell.reference && cell.reference->confirmed != 0; });
  if (judged == row.cells.end())
    return row.checked == "agreement" ? Checked{"agreement only"} : Checked{row.checked, true};
  const ReferenceCounts& counts = *judged->reference;
  const std::string text = row.checked == "agreement" ? "agreement, reference" : "reference";
  if (counts.groups_run != counts.groups)
    return {text + fmt::format(" on {} of {} groups", counts.groups_run, counts.groups)};
  if (counts.undecided == 0) return {text, true};
  const std::uint64_t decided = counts.confirmed + counts.contradicted;
  return {text + fmt::format(" on {} of {} values", decided, decided + counts.undecided)};
}

bool has_timings(const Report& report) {
  return std::ranges::any_of(report.rows, [](const Row& row) {
    return std::ranges::any_of(row.cells, [](const Cell& cell) { return cell.timing.has_value(); });
  });
}

}  // namespace crosskern::cli
