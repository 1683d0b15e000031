// Joins saved shards into the runs that they are parts of.
#pragma once

#include <string>
#include <vector>

#include "conformance/report/report.hpp"

namespace crosskern::bench {

struct NamedReport {
  std::string name;
  conformance::Report report;
};

/// One report for each run, named as its first file. A run whose shards do not hold each case once
/// is marked as interrupted, with a notice that says why.
std::vector<NamedReport> join_shards(std::vector<NamedReport> reports);

}  // namespace crosskern::bench
