#include "bench/benchmark.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "bench/workloads/workloads.hpp"
#include "conformance/kernels/checks.hpp"
#include "conformance/session/notes.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::bench {
namespace {

using conformance::Attempt;
using conformance::Row;
using conformance::Status;

constexpr std::size_t max_timed_steps = 1000;

/// Work that is right once and wrong when repeated has no time worth ranking.
void check_again(Attempt& attempt, std::size_t target, const std::function<void()>& check) {
  if (!attempt.on(target, [&](const Device&) { check(); })) attempt.cell(target).timing.reset();
}

/// The device that is timed has no checks, so assertions run on one of their own.
void check_assertions(const conformance::Case& test, Attempt& attempt) {
  attempt.set_case_timeout(test.timeout);
  for (const std::size_t target : attempt.targets()) {
    attempt.on(target, [&](const Device&) {
      DeviceOptions options = attempt.devices().options(target);
      options.checks.print = true;
      conformance::Execution(test, attempt.devices().open(options)).run(false);
    });
  }
}

void bench_workload(std::size_t index, Attempt& attempt, const SampleOptions& options) {
  bool software = false;
  for (const std::size_t target : attempt.targets()) {
    attempt.on(target,
               [&](const Device& device) { software = software || device.info().software; });
  }
  const Workload workload =
      workloads(software ? WorkloadSize::small : WorkloadSize::full).at(index);
  attempt.row.size = workload.size;
  attempt.row.bytes = workload.bytes;
  attempt.row.flops = workload.flops;
  attempt.row.checked = "expectation";

  std::map<std::size_t, PreparedWorkload> prepared;
  std::vector<Subject> subjects;
  for (const std::size_t target : attempt.targets()) {
    attempt.on(target, [&](const Device& device) {
      const PreparedWorkload& work = prepared[target] = workload.prepare(device);
      Subject subject(target, device, work.record, nullptr, options);
      subject.timing.first_run_seconds = subject.run(false);
      work.check();
      subjects.push_back(std::move(subject));
    });
  }
  sample(attempt, subjects, options);
}

double rate(const conformance::Report& report, std::string_view workload,
            const std::string& column) {
  const auto row = std::ranges::find_if(
      report.rows, [&](const Row& r) { return r.file == workload && !r.size.empty(); });
  const conformance::Cell* cell = row == report.rows.end() ? nullptr : row->cell(column);
  if (cell == nullptr || !cell->timing) return 0;
  return (workload == copy_workload ? row->bytes : row->flops) / cell->timing->best_clock().median;
}

}  // namespace

void bench_case(const conformance::Case& test, Attempt& attempt, const SampleOptions& options,
                bool pictures) {
  if (conformance::has_assertions(test)) check_assertions(test, attempt);
  auto executions = conformance::run_case(test, attempt, {.pictures = pictures, .keep = true});
  if (attempt.row.disagree) return;
  std::vector<Subject> subjects;
  for (auto& entry : executions) {
    conformance::Execution& execution = entry.second;
    attempt.on(entry.first, [&](const Device& device) {
      const auto whole = [&](Commands& commands) {
        for (std::size_t step = 0; step < test.steps.size(); ++step)
          execution.record(commands, step);
      };
      Subject subject(
          entry.first, device, whole, [&](Commands& c) { execution.record_restore(c); }, options);
      for (std::size_t step = 0; step < test.steps.size(); ++step) {
        const auto& action = test.steps[step].action;
        const bool idle = action.index() == 0 || std::holds_alternative<conformance::Link>(action);
        if (idle || test.steps.size() == 1 || test.steps.size() > max_timed_steps) continue;
        subject.add_step(conformance::step_label(test, step),
                         [&](Commands& c) { execution.record(c, step); });
      }
      subject.timing.compile_seconds = test.compile_seconds;
      subject.timing.kernel_seconds = execution.kernel_seconds();
      subject.timing.first_run_seconds = execution.run_seconds();
      subjects.push_back(std::move(subject));
    });
  }
  sample(attempt, subjects, options);
  for (auto& entry : executions) {
    check_again(attempt, entry.first, [&] {
      const conformance::Outcome outcome = entry.second.check_end();
      if (outcome.failure_count != 0)
        throw conformance::Mismatch(outcome.failures[0] + ", after the timed runs");
    });
    auto& timing = attempt.cell(entry.first).timing;
    if (timing && test.steps.size() == 1) {
      timing->steps = {{conformance::step_label(test, 0), timing->gpu, timing->wall}};
    }
  }
}

std::vector<conformance::Task> workload_jobs(const SampleOptions& options) {
  std::vector<conformance::Task> jobs;
  for (const Workload& workload : workloads(WorkloadSize::small)) {
    jobs.push_back({.file = workload.name, .run = [index = jobs.size(), options](Attempt& attempt) {
                      bench_workload(index, attempt, options);
                    }});
  }
  return jobs;
}

void add_ceilings(conformance::Report& report, const conformance::SessionOptions& session,
                  const SampleOptions& options, const conformance::Progress& progress) {
  const auto adopt = [&](const conformance::Report& from) {
    for (conformance::Column& column : report.columns) {
      column.peak_bytes_per_second =
          std::max(column.peak_bytes_per_second, rate(from, copy_workload, column.label));
      column.peak_flops = std::max(column.peak_flops, rate(from, fma_workload, column.label));
    }
  };
  adopt(report);
  bool bytes = false;
  bool flops = false;
  for (const Row& row : report.rows) {
    for (const conformance::Column& column : report.columns) {
      const conformance::Cell* cell = row.cell(column.label);
      if (cell == nullptr || !cell->timing) continue;
      bytes = bytes || (row.bytes > 0 && column.peak_bytes_per_second == 0);
      flops = flops || (row.flops > 0 && column.peak_flops == 0);
    }
  }
  std::vector<conformance::Task> jobs = workload_jobs({.seconds = std::min(options.seconds, 1.0)});
  std::erase_if(jobs, [&](const conformance::Task& job) {
    return !(bytes && job.file == copy_workload) && !(flops && job.file == fma_workload);
  });
  if (jobs.empty() || report.interrupted) return;
  conformance::SessionOptions patient = session;
  patient.timeout.reset();
  const conformance::Report measured = conformance::run_session(jobs, patient, progress);
  adopt(measured);
  for (const Row& row : measured.rows) {
    for (const conformance::Cell& cell : row.cells) {
      if (cell.status == Status::pass) continue;
      report.notices.push_back("the ceiling '" + row.file + "' was not measured on " + cell.column +
                               ": " + cell.full_message());
    }
  }
}

void disable_driver_caches() {
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
}

}  // namespace crosskern::bench
