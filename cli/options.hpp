// The command line, parsed. Each command returns its exit status or throws Error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace crosskern::cli {

/// A flag that was not given is empty or zero, unless it has a default here.
struct Options {
  std::vector<std::string> paths;
  std::string backend;
  std::vector<std::string> devices;
  bool json = false;
  double timeout = 0;

  std::string html;
  std::string junit;
  std::string lcov;
  std::vector<std::string> filters;
  bool list = false;
  unsigned jobs = 0;
  std::string shard;
  bool allow_unsupported = false;
  std::string known_failures;
  std::vector<std::string> sweeps;
  bool frozen = false;

  std::string out;
  bool accept = false;
  std::uint64_t repeat = 1;
  bool validate = false;
  bool check = false;
  bool check_non_finite = false;
  std::uint32_t loop_budget = 0;
  std::string reference_budget;
  std::vector<std::uint32_t> subgroup_sizes;
  std::string element;
  std::string seeds;
  bool amber = false;

  double time = 2;
  bool cold_cache = false;
  std::optional<double> fail_if_slower;

  std::uint64_t count = 1;
  std::uint64_t skip = 0;
  double max_size = 1024;  ///< In MiB.

  bool starter_case = false;
  std::vector<std::string> defines;
  std::vector<std::string> include_dirs;
  std::string preamble;  ///< A file.
  std::vector<std::uint32_t> group_size;
  std::vector<std::string> constants;
  std::string entry = "main";
};

int devices_command(const Options& options);
int run_command(const Options& options);
int explain_command(const Options& options);
int generate_command(const Options& options);
int shrink_command(const Options& options);
int conformance_command(const Options& options);
int bench_command(const Options& options);
int compare_command(const Options& options);
int capture_command(const Options& options);
int inspect_command(const Options& options);

}  // namespace crosskern::cli
