#include "cli/report/plots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/report/formats.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;

/// Variants go down and time goes across, so that any number of long names stays readable.
std::string sweep_plot(const Report& report, const std::vector<const Row*>& rows) {
  double low = HUGE_VAL;
  double high = 0;
  std::size_t longest = 0;
  for (const Row* row : rows) {
    longest = std::max(longest, spell_variant(*row).size());
    for (const Cell& cell : row->cells) {
      if (!cell.timing) continue;
      low = std::min(low, cell.timing->best_clock().low / 1.25);
      high = std::max(high, cell.timing->best_clock().high * 1.25);
    }
  }
  if (high == 0) return "";
  const double left = 16 + 7.3 * static_cast<double>(std::min<std::size_t>(longest, 60));
  constexpr double span = 560;
  const double pitch = 12 + 8 * static_cast<double>(report.columns.size());
  const double bottom = pitch * static_cast<double>(rows.size());
  const auto x_of = [&](double seconds) {
    return left + span * std::log(seconds / low) / std::log(high / low);
  };

  std::string svg;
  const std::vector<double> marks = high / low < 4      ? std::vector<double>{1, 1.5, 2, 3, 4, 5, 7}
                                    : high / low < 1000 ? std::vector<double>{1, 2, 5}
                                                        : std::vector<double>{1};
  for (int power = static_cast<int>(std::floor(std::log10(low))); std::pow(10, power) < high;
       ++power) {
    for (const double mark : marks) {
      const double seconds = mark * std::pow(10, power);
      if (seconds < low || seconds > high) continue;
      svg += fmt::format(
          R"(<path class="grid" d="M{0:.1f} 0V{1}"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
          x_of(seconds), bottom, bottom + 16, spell_time(seconds));
    }
  }
  for (std::size_t r = 0; r < rows.size(); ++r) {
    const double top = pitch * static_cast<double>(r);
    svg +=
        fmt::format(R"(<path class="grid" d="M0 {}H{}"/><text x="0" y="{}">{}</text>)", top + pitch,
                    left + span, top + pitch / 2 + 4, escape(spell_variant(*rows[r])));
    if (std::ranges::none_of(rows[r]->cells,
                             [](const Cell& cell) { return cell.timing.has_value(); })) {
      svg += fmt::format(R"(<text x="{}" y="{}">{}</text>)", left + 8, top + pitch / 2 + 4,
                         name(rows[r]->status));
    }
    for (std::size_t c = 0; c < report.columns.size(); ++c) {
      const Cell* cell = rows[r]->cell(report.columns[c].label);
      if (cell == nullptr || !cell->timing) continue;
      const Series& time = cell->timing->best_clock();
      const double y = top + 10 + 8 * static_cast<double>(c);
      svg += fmt::format(
          R"(<g class="series s{}"><title>{}: {}</title><path d="M{:.1f} {}H{:.1f}"/>)", c % 6,
          escape(cell->column), spell_series(time), x_of(time.low), y, x_of(time.high));
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{}" r="3.5"/>)", x_of(time.median), y);
      if (cell->best)
        svg += fmt::format(R"(<circle class="ring" cx="{:.1f}" cy="{}" r="7"/>)", x_of(time.median),
                           y);
      svg += "</g>";
    }
  }
  std::string legend;
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    legend +=
        fmt::format(R"( <span class="key s{}">{}</span>)", c % 6, escape(report.columns[c].label));
  }
  return fmt::format(
      R"(<figure class="sweep"><figcaption><b>{}</b>{} <small>Left is faster. A ring marks the best correct variant.</small></figcaption>)"
      R"(<svg role="img" width="{}" height="{}">{}</svg></figure>)",
      escape(rows[0]->file), legend, left + span + 30, bottom + 24, svg);
}

}  // namespace

std::string ratio_plot(const Versus& versus) {
  const auto x_of = [](double ratio) { return 60 + 27 * std::clamp(std::log2(ratio), -2.0, 2.0); };
  return fmt::format(
      R"(<svg class="ratio" width="120" height="16" aria-hidden="true"><path class="grid" d="M6 8H114M60 0V16M33 5V11M87 5V11"/>)"
      R"(<g class="series"><path d="M{:.1f} 8H{:.1f}"/><circle cx="{:.1f}" cy="8" r="3"/></g></svg>)",
      x_of(versus.low), x_of(versus.high), x_of(versus.ratio));
}

std::string sweep_plots(const Report& report) {
  std::map<std::string, std::vector<const Row*>> sweeps;
  for (const Row& row : report.rows) {
    if (!row.variant.empty()) sweeps[row.file].push_back(&row);
  }
  std::string figures;
  for (const auto& [file, rows] : sweeps) figures += sweep_plot(report, rows);
  return figures;
}

}  // namespace crosskern::cli
