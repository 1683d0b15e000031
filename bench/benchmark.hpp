// Benchmarks of cases and of the built-in workloads: checked first, then timed.
#pragma once

#include <vector>

#include "bench/workloads/workloads.hpp"
#include "conformance/case/case.hpp"
#include "conformance/session/session.hpp"
#include "support/subjects.hpp"

namespace crosskern::bench {

using support::SampleOptions;

/// Times nothing that is wrong, and nothing at all if the backends disagree.
void bench_case(const conformance::Case& test, conformance::Attempt& attempt,
                const SampleOptions& options, bool pictures);

void bench_workload(const Workload& workload, conformance::Attempt& attempt,
                    const SampleOptions& options);

/// At full size, unless a target is a software driver.
std::vector<conformance::Task> workload_jobs(const SampleOptions& options);

/// Drivers keep compiled shaders on disk, which would hide the time of a cold compile. Call this
/// before any device is opened.
void disable_driver_caches();

}  // namespace crosskern::bench
