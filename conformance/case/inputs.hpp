// The files that a run may read, so that no output is written over one.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "conformance/case/read.hpp"

namespace crosskern::conformance {

/// Found by name, before anything is compiled or run, so that a case that fails early or is not
/// selected keeps its files too. It may hold more than is read, such as a file under `#if 0`.
class Inputs {
 public:
  void add_file(const std::filesystem::path& path);
  /// The case, the data and shaders that it or `sweep` names, and what those include.
  void add_case(const std::filesystem::path& path, std::string_view text, const Sweep& sweep = {});

  /// By any spelling of its path, through symbolic links too.
  [[nodiscard]] bool contains(const std::filesystem::path& path) const;

 private:
  std::set<std::filesystem::path> files_;
};

/// One spelling for all paths that lead to a file, whether or not it exists.
std::filesystem::path resolved(const std::filesystem::path& path);

}  // namespace crosskern::conformance
