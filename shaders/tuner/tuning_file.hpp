// Stored plans. After the line "crosskern-tuning 1", each line is DEVICE, PROBLEM and PLAN with
// tabs between them. A line that is anything else is skipped.
#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace crosskern::kernels::detail {

class TuningFile {
 public:
  /// A path that the user chose must be absent or a tuning file, so that nothing else is ever
  /// overwritten. An empty path means the cache, where a bad file or a failed write is no error.
  explicit TuningFile(const std::filesystem::path& path);

  /// `key` is DEVICE and PROBLEM.
  std::optional<std::string> find(const std::string& key);
  /// Keeps what other processes have stored meanwhile.
  void store(const std::string& key, const std::string& plan);
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void load();

  std::mutex mutex_;
  bool cached_;
  std::filesystem::path path_;  // Empty if the cache is turned off.
  std::map<std::string, std::string> plans_;
};

}  // namespace crosskern::kernels::detail
