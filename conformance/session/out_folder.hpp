// One case's part of the folder that --out names.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/inputs.hpp"

namespace crosskern::conformance {

/// `name` as one part of a path. What could leave the folder is written as %XX, and the end of a
/// name that is too long becomes a digest.
std::string file_name(std::string_view name);

/// A hidden file lists what the case wrote, so that a later run removes those files and no others.
class OutFolder {
 public:
  /// `inputs` must outlive this.
  OutFolder(const std::filesystem::path& folder, std::string_view case_name, const Inputs& inputs);

  /// Removes what an earlier run of the case wrote to these subfolders, unless it is now an input.
  void clear(const std::vector<std::string>& subfolders) const;
  /// Removes the file, so that it is absent if the case fails before it is written. Throws if it
  /// is an input of the run.
  void claim(const std::filesystem::path& relative) const;
  void write(const std::filesystem::path& relative, std::string_view bytes) const;

 private:
  void check(const std::filesystem::path& relative) const;
  void remove(const std::filesystem::path& relative) const;
  [[nodiscard]] std::string listed() const;

  std::filesystem::path folder_;
  std::filesystem::path list_;
  const Inputs* inputs_;
};

}  // namespace crosskern::conformance
