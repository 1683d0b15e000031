// A table of failures that drivers are known to have. docs/suites.md describes the file.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/report/report.hpp"

namespace crosskern::conformance {

struct KnownFailure {
  std::string place;  ///< FILE:LINE of the entry.
  std::vector<std::string> cases;
  std::string backend;  ///< Empty for any, as is `driver`.
  std::string driver;
  Status status = Status::wrong;
  std::string reason;
};

std::vector<KnownFailure> read_known_failures(const std::filesystem::path& path);

/// Marks listed failures as known, and turns a listed result that passes into `wrong`.
void apply_known_failures(const std::vector<KnownFailure>& table, Report& report);

/// Whether `pattern`, in which `*` is any text and `?` any character, occurs in `text`.
bool matches(std::string_view pattern, std::string_view text);

/// The same for whole parts of a case's name, so that "blur" names neither "motion_blur.toml" nor
/// "blur2.toml". A pattern with `*` may end anywhere.
bool names_case(std::string_view pattern, std::string_view name);

}  // namespace crosskern::conformance
