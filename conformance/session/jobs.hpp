// From the paths on a command line to jobs.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/session/session.hpp"

namespace crosskern::conformance {

struct CaseJobOptions {
  Sweep sweep;
  bool cache = true;
  bool frozen = false;
  std::filesystem::path out;  ///< With several jobs, each gets a subfolder of this. May be empty.
  /// Runs in a worker.
  std::function<void(const Case&, Attempt&, const std::optional<OutFolder>&)> run;
  /// If set, each file is one job, and this takes the place of `run`.
  std::function<void(const std::string& file, Attempt&, const std::optional<OutFolder>&)> run_file;
};

/// A job for each variant of each file, with folders searched in order of name. A path that cannot
/// be read gives a job that says so. `inputs`, which `out` needs, gets the files of every case.
std::vector<Task> case_jobs(const std::vector<std::string>& paths, const CaseJobOptions& options,
                            Inputs* inputs);

/// Whether a folder's search takes a file of this name.
bool is_case_name(const std::filesystem::path& path);

/// Whether there are no patterns, or one occurs in `name`.
bool selected(const std::vector<std::string>& patterns, std::string_view name);

/// Throws if a pattern occurs in none of the names, since a misspelt one would drop cases.
void check_filters(const std::vector<std::string>& patterns, const std::vector<std::string>& names);

/// Keeps the jobs whose name holds any of the patterns, and then one shard of those, whose `list`
/// it sets.
void select_jobs(std::vector<Task>& jobs, const std::vector<std::string>& patterns,
                 std::optional<Shard>& shard);

}  // namespace crosskern::conformance
