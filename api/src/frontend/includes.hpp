// Finds the text behind an #include.
#pragma once

#include <algorithm>
#include <crosskern/shader.hpp>
#include <functional>
#include <optional>
#include <string>

namespace crosskern::detail {

inline constexpr std::size_t max_include_depth = 64;
inline constexpr std::size_t max_includes = 10000;

/// The files that one compilation includes. Each is read once.
class Includes {
 public:
  explicit Includes(const CompileOptions& options) : options_(options) {}

  /// The text, made ready for glslang. `includer` is empty for `#include <name>`, which does not
  /// look beside the including file.
  const std::optional<Source>& find(const std::string& name, const std::string& includer);

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  /// Calls `visit` with each file as it was found.
  void for_each(const std::function<void(const Source&)>& visit) const {
    std::ranges::for_each(sources_, visit);
  }
  /// Each question and its answer, for a cached module to be checked against.
  [[nodiscard]] const std::string& record() const { return record_; }
  /// What files() was when that record was made, if every answer still holds.
  static std::optional<std::vector<std::string>> files_if_unchanged(std::string_view record,
                                                                    const CompileOptions& options);

 private:
  const CompileOptions& options_;
  std::map<std::pair<std::string, std::string>, std::optional<Source>> answers_;
  std::map<std::filesystem::path, std::size_t> numbers_;  // One for each file, by whatever name.
  std::vector<std::string> files_;
  std::vector<Source> sources_;
  std::string record_;
};

}  // namespace crosskern::detail
