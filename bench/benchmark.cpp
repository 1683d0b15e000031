#include "bench/benchmark.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "bench/ceilings.hpp"
#include "conformance/kernels/checks.hpp"
#include "conformance/session/notes.hpp"
#include "conformance/session/run_case.hpp"

namespace crosskern::bench {
namespace {

using conformance::Attempt;
using support::Subject;

constexpr std::size_t max_timed_steps = 1000;

/// Each subject's timing goes to its cell, unless that has failed.
void sample(Attempt& attempt, std::vector<Subject>& subjects, const SampleOptions& options) {
  support::sample(subjects, options, [&](const Subject& subject, const auto& work, double more) {
    return attempt.on(
        subject.target(), [&](const Device&) { work(); }, more);
  });
  for (const Subject& subject : subjects) {
    conformance::Cell& cell = attempt.cell(subject.target());
    if (cell.status == conformance::Status::pass) cell.timing = subject.timing;
  }
}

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

Workload sized_workload(std::size_t index, Attempt& attempt) {
  bool software = false;
  for (const std::size_t target : attempt.targets()) {
    attempt.on(target,
               [&](const Device& device) { software = software || device.info().software; });
  }
  return workloads(software ? WorkloadSize::small : WorkloadSize::full).at(index);
}

}  // namespace

void bench_workload(const Workload& workload, Attempt& attempt, const SampleOptions& options) {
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
      if (workload.flops > 0) subject.timing.arithmetic = arithmetic_of(work.matrix_products);
      work.check();
      subjects.push_back(std::move(subject));
    });
  }
  sample(attempt, subjects, options);
}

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
      if (attempt.row.flops > 0) subject.timing.arithmetic = arithmetic_of(test);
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
                      bench_workload(sized_workload(index, attempt), attempt, options);
                    }});
  }
  return jobs;
}

void disable_driver_caches() {
  setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  setenv("__GL_SHADER_DISK_CACHE", "0", 1);
}

}  // namespace crosskern::bench
