#include "bench/ceilings.hpp"

#include <algorithm>
#include <map>

#include "bench/benchmark.hpp"
#include "conformance/case/numbers.hpp"

namespace crosskern::bench {
namespace {

using conformance::Cell;
using conformance::Column;
using conformance::Report;
using conformance::Row;

// Three products on matrix units for each one that is counted.
constexpr std::string_view split_arithmetic = "split";

std::string_view workload_for(const std::string& arithmetic) {
  return arithmetic == split_arithmetic ? matrix_workload : std::string_view(arithmetic);
}

std::vector<Workload> copies_for(const Row& row) {
  return row.bytes > 0 ? copy_ceilings(row.bytes) : std::vector<Workload>();
}

// 0 if the report has not timed that workload there.
double rate(const Report& report, std::string_view workload, const Column& column) {
  const auto row = std::ranges::find_if(
      report.rows, [&](const Row& r) { return r.file == workload && !r.size.empty(); });
  const Cell* cell = row == report.rows.end() ? nullptr : row->cell(column.label);
  if (cell == nullptr || !cell->timing) return 0;
  return (row->bytes + row->flops) / cell->timing->best_clock().median;
}

template <class Visit>
void for_each_timing(Report& report, const Visit& visit) {
  for (Row& row : report.rows) {
    for (Cell& cell : row.cells) {
      const auto column = std::ranges::find(report.columns, cell.column, &Column::label);
      if (cell.timing && column != report.columns.end()) visit(row, *column, *cell.timing);
    }
  }
}

// One for each size that the rows move, and one for each arithmetic that the report has not timed.
std::vector<conformance::Task> ceiling_jobs(Report& report, const support::SampleOptions& options) {
  const support::SampleOptions brief{.seconds = std::min(options.seconds, 0.5),
                                     .cold_cache = options.cold_cache};
  const std::vector<conformance::Task> built_in = workload_jobs(brief);
  std::map<std::string, conformance::Task> by_name;
  for_each_timing(report, [&](const Row& row, const Column& column, conformance::Timing& timing) {
    for (const Workload& copy : copies_for(row)) {
      by_name[copy.name] = {.file = copy.name, .run = [=](conformance::Attempt& attempt) {
                              bench_workload(copy, attempt, brief);
                            }};
    }
    const std::string name(workload_for(timing.arithmetic));
    if (row.flops > 0 && !name.empty() && rate(report, name, column) == 0) {
      by_name[name] = *std::ranges::find(built_in, name, &conformance::Task::file);
    }
  });
  std::vector<conformance::Task> jobs;
  for (const auto& [name, job] : by_name) jobs.push_back(job);
  return jobs;
}

}  // namespace

std::string arithmetic_of(const conformance::Case& test) {
  const conformance::NumberKinds kinds = conformance::number_kinds(test);
  // Packed halves and bytes can be faster than either ceiling.
  if (kinds.bytes || (kinds.halves && !kinds.matrices)) return "";
  return std::string(kinds.matrices ? matrix_workload : fma_workload);
}

std::string arithmetic_of(std::uint32_t matrix_products) {
  return std::string(matrix_products == 0   ? fma_workload
                     : matrix_products == 1 ? matrix_workload
                                            : split_arithmetic);
}

void add_ceilings(Report& report, const conformance::SessionOptions& session,
                  const support::SampleOptions& options, const conformance::Progress& progress) {
  const std::vector<conformance::Task> jobs = ceiling_jobs(report, options);
  conformance::SessionOptions patient = session;
  patient.timeout.reset();
  const Report measured = jobs.empty() || report.interrupted
                              ? Report()
                              : conformance::run_session(jobs, patient, progress);
  const auto best = [&](std::string_view workload, const Column& column) {
    return std::max(rate(report, workload, column), rate(measured, workload, column));
  };
  for_each_timing(report, [&](const Row& row, Column& column, conformance::Timing& timing) {
    for (const Workload& copy : copies_for(row)) {
      timing.peak_bytes_per_second =
          std::max(timing.peak_bytes_per_second, best(copy.name, column));
    }
    if (row.flops > 0) {
      timing.peak_flops = best(workload_for(timing.arithmetic), column) /
                          (timing.arithmetic == split_arithmetic ? 3 : 1);
    }
    column.peak_bytes_per_second =
        std::max(column.peak_bytes_per_second, timing.peak_bytes_per_second);
    column.peak_flops = best(fma_workload, column);
  });

  // Not every device has matrices or imports memory, and then needs no such ceiling.
  for (const Row& row : measured.rows) {
    for (const Cell& cell : row.cells) {
      const bool optional = row.file == matrix_workload || row.file.ends_with("imported_memory");
      const bool unneeded = optional && cell.status == conformance::Status::unsupported;
      if (cell.status == conformance::Status::pass || unneeded) continue;
      report.notices.push_back("the ceiling '" + row.file + "' was not measured on " + cell.column +
                               ": " + cell.full_message());
    }
  }
}

}  // namespace crosskern::bench
