#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

#include "cli/report/formats.hpp"
#include "cli/terminal.hpp"

namespace crosskern::cli {
namespace {

using namespace conformance;
using Table = std::vector<std::vector<Text>>;

Tone tone_of(Status status) {
  return status == Status::pass          ? Tone::good
         : status == Status::unsupported ? Tone::warning
                                         : Tone::bad;
}

Text status_text(const Cell& cell) {
  return {spell_status(cell), cell.known_failure.empty() ? tone_of(cell.status) : Tone::warning};
}

Text checked_text(const Row& row) {
  if (row.disagree) return {"backends disagree", Tone::bad};
  if (row.checked == "expectation") return row.checked;
  const bool ran = std::ranges::count(row.cells, Status::pass, &Cell::status) != 0;
  const auto [text, is_whole] = spell_checked(row);
  return {ran ? text : "", is_whole ? Tone::plain : Tone::warning};
}

Table status_table(const Report& report) {
  Table table{{"case"}};
  for (const Column& column : report.columns) table[0].emplace_back(column.label);
  table[0].emplace_back("checked");
  for (const Row& row : report.rows) {
    std::vector<Text>& line = table.emplace_back(std::vector<Text>{row.name()});
    for (const Column& column : report.columns) {
      const Cell* cell = row.cell(column.label);
      line.push_back(cell != nullptr ? status_text(*cell) : Text("-"));
    }
    line.push_back(checked_text(row));
  }
  return table;
}

Text versus_text(const Versus& versus) {
  return {spell_versus(versus), versus.verdict == "faster"   ? Tone::good
                                : versus.verdict == "slower" ? Tone::warning
                                                             : Tone::plain};
}

void add_timing(const Report& report, const Row& row, const Column& column, Text title,
                Table& table) {
  const Cell& cell = *row.cell(column.label);
  std::vector<Text>& line = table.emplace_back(std::vector<Text>{std::move(title), column.label});
  if (!cell.timing) {
    line.push_back(row.disagree ? Text("not timed", Tone::bad) : status_text(cell));
    return;
  }
  line.insert(line.end(), {spell_series(cell.timing->gpu), spell_series(cell.timing->wall),
                           spell_rates(row, cell, column)});
  if (cell.versus) {
    Text& text = line.emplace_back(versus_text(*cell.versus));
    if (report.command == "compare") text.text += fmt::format(", p = {:.2g}", cell.versus->p_value);
  }
}

Table timing_table(const Report& report) {
  const bool rates =
      std::ranges::any_of(report.rows, [](const Row& row) { return row.bytes + row.flops > 0; });
  const std::string against = report.command == "compare"
                                  ? "time over the baseline's"
                                  : "time over " + report.columns[0].label + "'s";
  Table table{{"case", "device", "GPU time (95%)", "wall time (95%)",
               rates ? "rate (of ceiling)" : "", report.columns.size() > 1 ? against : ""}};
  for (const Row& row : report.rows) {
    std::string title = row.name();
    for (const Column& column : report.columns) {
      if (row.cell(column.label) == nullptr) continue;
      add_timing(report, row, column, std::exchange(title, ""), table);
    }
    if (!row.size.empty()) {
      // It goes under the name, on a line that the second device has begun if there is one.
      if (row.cells.size() < 2) table.emplace_back(1);
      table[table.size() - std::max<std::size_t>(row.cells.size(), 2) + 1][0] = {"  " + row.size,
                                                                                 Tone::faint};
    }
    for (std::size_t step = 0, shown = 1; shown != 0 && report.command == "bench"; ++step) {
      shown = 0;
      for (const Cell& cell : row.cells) {
        if (!cell.timing || cell.timing->steps.size() <= std::max<std::size_t>(step, 1)) continue;
        const StepTiming& part = cell.timing->steps[step];
        table.push_back({shown++ == 0 ? "  " + part.label : "", cell.column, spell_series(part.gpu),
                         spell_series(part.wall)});
      }
    }
  }
  return table;
}

Table compile_table(const Report& report) {
  Table table{{"cold compile", "device", "to SPIR-V", "to a kernel", "first run"}};
  for (const Row& row : report.rows) {
    std::string title = row.name();
    for (const Cell& cell : row.cells) {
      if (!cell.timing || cell.timing->compile_seconds == 0) continue;
      table.push_back(
          {std::exchange(title, ""), cell.column, spell_time(cell.timing->compile_seconds),
           spell_time(cell.timing->kernel_seconds), spell_time(cell.timing->first_run_seconds)});
    }
  }
  return table;
}

Table variant_table(const Report& report) {
  Table table{{"variant", "device", "against", "time over that one's"}};
  for (const Row& row : report.rows) {
    for (const Cell& cell : row.cells) {
      if (!cell.versus_variant) continue;
      table.push_back({row.name(), cell.column, cell.versus_variant->baseline,
                       versus_text(*cell.versus_variant)});
    }
  }
  return table;
}

Table best_table(const Report& report) {
  Table table{{"best correct variant", "device", "variant", "time (95%)"}};
  for (const Column& column : report.columns) {
    for (const Row& row : report.rows) {
      const Cell* cell = row.cell(column.label);
      if (cell == nullptr || !cell->best) continue;
      table.push_back({row.file,
                       column.label,
                       {spell_variant(row), Tone::good},
                       spell_series(cell->timing->best_clock())});
    }
  }
  return table;
}

/// What a cell has to say: its message, the lines of source that findings name, and its notes.
std::string cell_details(const Cell& cell) {
  std::string text;
  std::string others;
  for (const Note& note : cell.notes) {
    const Finding& finding = note.finding;
    std::string quoted;
    for (const Excerpt& excerpt : note.source)
      quoted += fmt::format("\n{:>5} | {}", excerpt.line, excerpt.text);
    (finding.failure ? text : others) += "\n" + finding.message + quoted;
  }
  if (!cell.message.empty()) text += "\n" + cell.message;
  if (!cell.known_failure.empty()) text += "\nknown failure: " + cell.known_failure;
  text += others;
  if (cell.explanation) text += "\n" + spell_explanation(*cell.explanation);
  return text.substr(text.starts_with('\n') ? 1 : 0);
}

/// Backends that say the same share one entry.
std::string row_details(const Terminal& terminal, const Row& row, bool invalid) {
  std::vector<std::pair<Text, std::string>> entries;
  for (const Cell& cell : row.cells) {
    std::string body = cell_details(cell);
    if (body.empty() || invalid != (cell.status == Status::invalid)) continue;
    if (!entries.empty() && entries.back().second == body) {
      entries.back().first.text += " and " + cell.column;
    } else {
      entries.emplace_back(
          Text(fmt::format("{}: {} on {}", row.name(), spell_status(cell), cell.column),
               status_text(cell).tone),
          body);
    }
  }
  const bool repeated = std::ranges::count(row.cells, row.message, &Cell::message) != 0;
  if (!invalid && !row.message.empty() && !repeated) {
    entries.emplace_back(Text(row.name() + ": between the backends", Tone::bad), row.message);
  }
  if (!invalid && !row.accepted.empty())
    entries.emplace_back(Text(row.name() + ": accepted", Tone::good), row.accepted);
  std::string out;
  for (const auto& [title, body] : entries) {
    out += invalid ? fmt::format("{}\n  {}\n", printable(title.text), printable(body, true))
                   : "\n" + terminal.paragraph(title) + terminal.paragraph(body, 2);
  }
  return out;
}

}  // namespace

void print_report(const Report& report) {
  const Terminal terminal;
  std::string out;
  for (const Column& column : report.columns)
    out += terminal.paragraph(fmt::format("{}: {}", column.label, spell_device(column)));
  if (!has_timings(report)) {
    out += "\n" + terminal.table(status_table(report));
  } else {
    out += "\n" + terminal.table(timing_table(report));
    for (const Table& table : {report.command == "bench" ? compile_table(report) : Table{},
                               variant_table(report), best_table(report)}) {
      if (table.size() > 1) out += "\n" + terminal.table(table);
    }
  }
  std::string errors;
  for (const Row& row : report.rows) {
    out += row_details(terminal, row, false);
    errors += row_details(terminal, row, true);
  }
  print(out + "\n");
  std::fputs(errors.c_str(), stderr);

  out.clear();
  for (const Column& column : report.columns)
    out += terminal.paragraph(fmt::format("{}: {}", column.label, spell_counts(report, column)));
  if (const auto count = std::ranges::count(report.rows, true, &Row::disagree)) {
    out += terminal.paragraph(
        {fmt::format("the backends disagree on {} of {}", count, report.rows.size()), Tone::bad});
  }
  for (const std::string_view checked : {"agreement", "nothing"}) {
    const auto count = std::ranges::count_if(report.rows, [&](const Row& row) {
      return row.checked == checked && row.status == Status::pass;
    });
    if (count == 0 || !has_timings(report)) continue;
    out += terminal.paragraph(
        {fmt::format("{} of {} had no expectation, and {}.", count, report.rows.size(),
                     checked == "nothing" ? "nothing was checked"
                                          : "only the backends' agreement was checked"),
         Tone::warning});
  }
  for (const Row& row : report.rows) {
    for (const Cell& cell : row.cells) {
      if (!cell.timing || cell.emulated.empty()) continue;
      out += terminal.paragraph({fmt::format("{}: {} emulates {}, which takes time.", row.name(),
                                             cell.column, fmt::join(cell.emulated, ", ")),
                                 Tone::warning});
    }
  }
  if (has_timings(report) && std::ranges::count(report.columns, true, &Column::software) != 0) {
    out += terminal.paragraph(
        {"A software driver runs on the CPU: its times say nothing about a GPU.", Tone::warning});
  }
  constexpr std::size_t most_files = 5;
  const std::vector<std::string> coverage = spell_coverage(report);
  for (std::size_t i = 0; i < std::min(coverage.size(), 1 + most_files); ++i)
    out += terminal.paragraph(coverage[i], i == 0 ? 0 : 2);
  if (coverage.size() > 1 + most_files)
    out += terminal.paragraph(fmt::format("and {} more files, which --html and --lcov list",
                                          coverage.size() - 1 - most_files),
                              2);
  for (const std::string& notice : report.notices)
    out += terminal.paragraph({notice, Tone::warning});
  for (const Regression& one : report.regressions) out += terminal.paragraph({one.text, Tone::bad});
  if (report.interrupted)
    out += terminal.paragraph({"Incomplete: these are the results so far.", Tone::warning});
  print(out);
}

}  // namespace crosskern::cli
