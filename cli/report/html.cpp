// One page with nothing outside it. Every string from a case, shader or driver goes through
// escape().
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/report/formats.hpp"
#include "cli/report/plots.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;

/// Failures come first, then known failures, unsupported cases and passes.
int urgency(const Row& row) {
  int most = row.disagree ? 0 : 3;
  const bool timed =
      std::ranges::any_of(row.cells, [](const Cell& cell) { return cell.timing.has_value(); });
  for (const Cell& cell : row.cells) {
    if (timed && cell.status == Status::unsupported) continue;
    most = std::min(most, cell.status == Status::pass          ? 3
                          : cell.status == Status::unsupported ? 2
                          : cell.known_failure.empty()         ? 0
                                                               : 1);
  }
  return most;
}

/// What viewer.js reads.
std::string attributes(const ImageValues& texels, const std::string& column) {
  std::vector<std::string> levels;
  levels.reserve(texels.levels.size());
  for (const auto& sides : texels.levels)
    levels.push_back(fmt::format("[{}]", fmt::join(sides, ",")));
  return fmt::format(
      R"( data-image="{}" data-owner="{}" data-format="{}" data-scalar="{}" data-channels="{}")"
      R"( data-white="{}" data-levels="[{}]" data-slices="{}" data-numbers="{}")",
      escape(texels.image), texels.expected ? "expected" : escape(column), escape(texels.format),
      escape(texels.scalar), texels.channels, texels.white, fmt::join(levels, ","),
      escape(fmt::format("{}", fmt::join(texels.slices, ";"))), escape(texels.numbers));
}

std::string pictures(const std::vector<Thumbnail>& all, const std::string& column) {
  std::string html;
  for (const Thumbnail& picture : all) {
    const std::string title = escape((column.empty() ? "" : column + ": ") + picture.title);
    std::string image =
        fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", title, escape(picture.png));
    const bool opens = picture.texels && !picture.texels->numbers.empty();
    if (opens) {
      image = fmt::format(R"(<button class="inspect" title="Open the viewer"{}>{}</button>)",
                          attributes(*picture.texels, column), image);
    }
    html += fmt::format("<figure>{}<figcaption>{}{}</figcaption></figure>", image, title,
                        picture.texels && !opens ? " (no room on this page for its values)" : "");
  }
  return html;
}

std::string findings(const Cell& cell) {
  std::string html;
  for (const Note& note : cell.notes) {
    std::string source;
    for (const Excerpt& excerpt : note.source) {
      source +=
          fmt::format(R"(<span class="line">{}</span>{})", excerpt.line, escape(excerpt.text)) +
          "\n";
    }
    html += fmt::format(R"(<div class="finding{}"><p><b>{}</b> {}</p>{}</div>)",
                        note.finding.failure ? " failure" : "", escape(cell.column),
                        escape(note.finding.message),
                        source.empty() ? "" : "<pre class=\"source\">" + source + "</pre>");
  }
  return html;
}

std::string timing_details(const Cell& cell) {
  const Timing& timing = *cell.timing;
  std::string html =
      fmt::format("<p><b>{}</b> {} samples{}", escape(cell.column), timing.wall.samples.size(),
                  timing.cold_cache ? ", cache cold" : "");
  if (timing.compile_seconds > 0) {
    html += fmt::format("; cold compile {} to SPIR-V and {} to a kernel",
                        spell_time(timing.compile_seconds), spell_time(timing.kernel_seconds));
  }
  html += fmt::format("; first run {}</p>", spell_time(timing.first_run_seconds));
  if (timing.steps.size() < 2) return html;
  html += R"(<table class="steps"><tr><th>step<th>GPU time<th>wall time)";
  for (const StepTiming& step : timing.steps) {
    html += fmt::format("<tr><td>{}<td>{}<td>{}", escape(step.label), spell_series(step.gpu),
                        spell_series(step.wall));
  }
  return html + "</table>";
}

std::string details(const Row& row) {
  std::string html;
  std::string images;
  for (const Cell& cell : row.cells) {
    std::string message = cell.message;
    if (!cell.known_failure.empty()) message += "\nKnown failure: " + cell.known_failure;
    if (!message.empty())
      html += fmt::format("<pre><b>{}</b> {}</pre>", escape(cell.column), escape(message));
    html += findings(cell);
    if (cell.timing) html += timing_details(cell);
    images += pictures(cell.pictures, cell.column);
  }
  if (!row.message.empty() && std::ranges::count(row.cells, row.message, &Cell::message) == 0) {
    html += fmt::format("<pre>{}</pre>", escape(row.message));
  }
  images += pictures(row.pictures, "");
  return images.empty() ? html : fmt::format(R"({}<div class="pictures">{}</div>)", html, images);
}

std::string table_cell(const Row& row, const Column& column) {
  const Cell* cell = row.cell(column.label);
  if (cell == nullptr) return "<td>-";
  if (!cell->timing) {
    return fmt::format(R"(<td><span class="status {}">{}</span>)",
                       cell->known_failure.empty() ? name(cell->status) : "known",
                       spell_status(*cell));
  }
  const Timing& timing = *cell->timing;
  const std::string rates = spell_rates(row, *cell, column);
  return fmt::format(R"(<td class="time">{}{}<small>{}wall {}{}</small>)",
                     spell_series(timing.best_clock()),
                     cell->best ? R"( <span class="status pass">best</span>)" : "",
                     rates.empty() ? "" : "<b>" + rates + "</b>, ", spell_time(timing.wall.median),
                     cell->emulated.empty()
                         ? ""
                         : escape(fmt::format(", emulates {}", fmt::join(cell->emulated, ", "))));
}

std::string ratios(const Report& report, const Row& row) {
  std::string html;
  const auto add = [&](const Versus& versus, const std::string& title) {
    html += fmt::format(
        R"(<div class="versus {}" title="p = {:.2g}">{}<span>{}{}</span></div>)",
        versus.verdict == "faster" || versus.verdict == "slower" ? versus.verdict : "unclear",
        versus.p_value, ratio_plot(versus), escape(title), escape(spell_versus(versus)));
  };
  for (const Cell& cell : row.cells) {
    if (cell.versus) add(*cell.versus, report.columns.size() > 2 ? cell.column + " " : "");
    if (cell.versus_variant)
      add(*cell.versus_variant,
          fmt::format("{} against {}: ", cell.column, cell.versus_variant->baseline));
  }
  return html;
}

std::string table_rows(const Report& report, const Row& row, bool timed, bool open) {
  const std::string more = details(row);
  const std::string title = escape(row.name());
  std::string html = fmt::format(R"(<tbody data-status="{}" data-name="{}"><tr><th scope="row">)",
                                 name(row.status), title);
  html +=
      more.empty() ? title : fmt::format(R"(<button aria-expanded="{}">{}</button>)", open, title);
  if (!row.size.empty()) html += fmt::format("<small>{}</small>", escape(row.size));
  for (const Column& column : report.columns) html += table_cell(row, column);
  if (timed) html += "<td>" + ratios(report, row);
  html += row.disagree ? R"(<td><span class="status wrong">disagree</span>)"
                       : R"(<td class="checked">)" + escape(spell_checked(row).text);
  if (!more.empty()) {
    html += fmt::format(R"(<tr class="details"{}><td colspan="{}">{})", open ? "" : " hidden",
                        report.columns.size() + (timed ? 3 : 2), more);
  }
  return html + "</tbody>\n";
}

std::string coverage(const Report& report) {
  std::string html;
  for (const std::string& line : spell_coverage(report)) html += "<p>" + escape(line) + "</p>";
  return html.empty() ? "" : R"(<section id="coverage"><h2>Coverage</h2>)" + html + "</section>";
}

std::string header(const Report& report) {
  std::string html = fmt::format(
      "<h1>crosskern {}</h1><p class=\"about\">{} cases, {}, version {}</p><div class=\"devices\">",
      escape(report.command), report.rows.size(), escape(report.date), escape(report.version));
  for (std::size_t c = 0; c < report.columns.size(); ++c) {
    const Column& column = report.columns[c];
    html += fmt::format(R"(<section><h2 class="key s{}">{}</h2><p>{}<p><b>{}</b></section>)", c % 6,
                        escape(column.label), escape(spell_device(column)),
                        spell_counts(report, column));
  }
  html += "</div>";
  std::vector<std::string> notices = report.notices;
  for (const Regression& regression : report.regressions) notices.push_back(regression.text);
  if (report.interrupted) notices.emplace_back("Incomplete: these are the results so far.");
  if (has_timings(report) && std::ranges::count(report.columns, true, &Column::software) != 0) {
    notices.emplace_back("A software driver runs on the CPU: its times say nothing about a GPU.");
  }
  for (const std::string& notice : notices)
    html += fmt::format(R"(<p class="notice">{}</p>)", escape(notice));
  return html;
}

}  // namespace

std::string to_html(const Report& report) {
  constexpr std::size_t most_open = 20;
  const bool timed = has_timings(report);
  std::vector<const Row*> rows;
  for (const Row& row : report.rows) rows.push_back(&row);
  std::ranges::stable_sort(rows, {}, [](const Row* row) { return urgency(*row); });

  std::string table = R"(<table id="cases"><thead><tr><th>case)";
  for (const Column& column : report.columns) {
    table += fmt::format("<th>{}{}", escape(column.label),
                         timed ? "<small>GPU time (95% interval)</small>" : "");
  }
  if (timed) {
    table +=
        fmt::format("<th>ratio<small>time over {}'s</small>",
                    report.command == "compare" ? "the baseline" : escape(report.columns[0].label));
  }
  table += "<th>checked</thead>\n";
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const bool open =
        i < most_open && (urgency(*rows[i]) == 0 || (rows.size() <= 8 && rows[i]->variant.empty()));
    table += table_rows(report, *rows[i], timed, open);
  }
  return fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>crosskern {}</title>
<style>{}</style>
<main>{}
<div class="controls"><input id="filter" type="search" placeholder="Filter by name" aria-label="Filter by name">
<select id="status" aria-label="Filter by status"><option value="">every status<option>pass<option>wrong<option>invalid<option>unsupported<option>crashed<option>unchecked</select>
<output id="shown"></output></div>
<div class="scroll">{}</table></div>
{}</main>
{}<script>{}{}</script>
</html>
)",
                     escape(report.command), page_files().at("page.css"), header(report), table,
                     sweep_plots(report) + coverage(report), page_files().at("viewer.html"),
                     page_files().at("page.js"), page_files().at("viewer.js"));
}

}  // namespace crosskern::cli
