// A case file and its data files, changed all at once or not at all.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace crosskern::conformance {

/// A data file is named after its contents, so a new one replaces nothing. The case's file then
/// changes in one step, and only after that do the data files go that it no longer names.
class CaseFiles {
 public:
  /// Reads the case.
  explicit CaseFiles(const std::string& file);
  CaseFiles(const CaseFiles&) = delete;
  CaseFiles& operator=(const CaseFiles&) = delete;
  /// Without a commit, removes the data files that were added.
  ~CaseFiles();

  [[nodiscard]] const std::string& original() const { return original_; }
  /// Throws if the case is read-only, or not what was read.
  void require_replaceable() const;

  /// Writes a .npy file beside the case, and gives its name.
  std::string add_data(const std::string& resource, std::string_view bytes);
  /// The commit removes this file, if add_data() made it and no case in the folder names it.
  void drop_data(const std::string& name) { dropped_.push_back(name); }
  void commit(std::string_view text);

 private:
  [[nodiscard]] bool is_unused(const std::string& name) const;

  std::filesystem::path path_;
  std::filesystem::path folder_;
  std::string original_;
  std::vector<std::filesystem::path> added_;
  std::vector<std::string> dropped_;
};

}  // namespace crosskern::conformance
