// From the paths on a command line to jobs.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/run/session.hpp"

namespace crosskern::conformance {

struct CaseJobOptions {
  Sweep sweep;
  bool cache = true;
  /// Runs in a worker. `folder` is the job's own part of an output folder: empty for the only job.
  std::function<void(const Case&, Attempt&, const std::filesystem::path& folder)> run;
};

/// A job for each variant of each file, with folders searched in order of name. A path that cannot
/// be read gives a job that says so.
std::vector<Task> case_jobs(const std::vector<std::string>& paths, const CaseJobOptions& options);

/// Whether a folder's search takes a file of this name.
bool is_case_name(const std::filesystem::path& path);

/// Whether there are no patterns, or one occurs in `name`.
bool selected(const std::vector<std::string>& patterns, std::string_view name);

/// Keeps the jobs whose name holds any of the patterns, and then one shard of those.
void select_jobs(std::vector<Task>& jobs, const std::vector<std::string>& patterns,
                 std::optional<Shard> shard);

}  // namespace crosskern::conformance
