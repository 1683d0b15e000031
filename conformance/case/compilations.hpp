// Tells what a case's shaders were compiled from, which a Shader does not keep.
#pragma once

#include <crosskern/checks.hpp>
#include <crosskern/shader.hpp>
#include <functional>
#include <optional>
#include <set>
#include <vector>

namespace crosskern::conformance {

struct Compilation {
  std::vector<Source> units;
  CompileOptions options;
  std::optional<Shader> shader;  ///< Absent until it has compiled.
  std::set<Finding::Kind> waived;
};

/// While one lives, it gets each shader that a reader compiles in this thread.
class CompilationLog {
 public:
  /// `before` is called with each, before the compiler starts.
  explicit CompilationLog(std::function<void(const Compilation&)> before = {});
  CompilationLog(const CompilationLog&) = delete;
  CompilationLog& operator=(const CompilationLog&) = delete;
  ~CompilationLog();

  /// Null for a shader that a reader made in another way.
  [[nodiscard]] const Compilation* find(const Shader& shader) const;

  static void note_start(const std::vector<Source>& units, const CompileOptions& options);
  /// Of the last start. A later call for the same one overrules this.
  static void note_result(const Shader& shader, const std::set<Finding::Kind>& waived = {});

 private:
  std::function<void(const Compilation&)> before_;
  std::vector<Compilation> entries_;
  CompilationLog* outer_;
};

}  // namespace crosskern::conformance
