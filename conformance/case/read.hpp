// Reads a case in any of the four formats, and compiles its shaders.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/case/case.hpp"

namespace crosskern::conformance {

/// Names and the values to try for each, as text.
using Sweep = std::vector<std::pair<std::string, std::vector<std::string>>>;
/// One value for each name of a sweep.
using Variant = std::vector<std::pair<std::string, std::string>>;

struct ReadOptions {
  Variant variant;
  bool cache = true;    ///< Keep compiled shaders on disk.
  bool frozen = false;  ///< Run the modules that a capture saved, not the shaders' files.
  /// Expected contents are about to be replaced, so each becomes an ExpectAgreement.
  bool accepting = false;
};

enum class CaseFormat : std::uint8_t { toml, piglit, amber, vkscript };

CaseFormat detect_format(std::string_view text);

/// The decoded text of a case file.
std::string load_case_text(const std::filesystem::path& path);

/// `file` names the case in errors, and paths in it are relative to that file. Throws Error:
/// Errc::unsupported or Errc::limit_exceeded for what crosskern cannot run, else a fault in the
/// input.
Case read_case(std::string_view text, const std::string& file, const ReadOptions& options = {});

/// Every combination of the case's `[sweep]` and `extra`, which wins. At least one, maybe empty.
std::vector<Variant> list_variants(std::string_view text, const std::string& file,
                                   const Sweep& extra);

}  // namespace crosskern::conformance
