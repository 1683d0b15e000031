#pragma once

#include <array>
#include <crosskern/interface.hpp>
#include <crosskern/value.hpp>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern {

namespace detail {
struct ShaderState;
struct Handles;
}  // namespace detail

/// Shader text and the place it came from, which errors and findings refer to.
struct Source {
  std::string text;
  std::string name = "<source>";  ///< If this is a path, `#include "x"` looks beside it first.
  std::uint32_t first_line = 1;   ///< The line of that file on which `text` starts.
};

enum class Language : std::uint8_t { glsl, hlsl, slang };

struct CompileOptions {
  std::map<std::string, std::string> defines;
  std::vector<std::filesystem::path> include_dirs;
  std::map<std::string, std::string> includes;  ///< Text by `#include` name; comes before files.
  std::string preamble;                         ///< Text that follows the `#version` line.
  std::string entry = "main";
  bool optimize = false;
  bool cache = true;  ///< Keep the SPIR-V on disk.
  /// For GLSL that declares none.
  std::optional<std::array<std::uint32_t, 3>> group_size;
  /// By default the extension of the source's name decides, and else it is GLSL.
  std::optional<Language> language;
};

/// A validated SPIR-V compute shader. It belongs to no device; copies share one module.
class Shader {
 public:
  /// GLSL in the Vulkan or OpenGL dialect, or SPIR-V, binary or assembly, told apart by content.
  static Shader from_file(const std::filesystem::path& path, const CompileOptions& options = {});
  static Shader from_source(std::string_view glsl, const CompileOptions& options = {});
  /// One or more compilation units, linked together.
  static Shader from_sources(const std::vector<Source>& units, const CompileOptions& options = {});
  /// Of the options, only `entry` and `optimize` apply to SPIR-V.
  static Shader from_spirv(std::span<const std::uint32_t> words, const CompileOptions& options = {},
                           std::string_view name = "<spirv>");
  static Shader from_spirv_assembly(const Source& source, const CompileOptions& options = {});

  [[nodiscard]] const std::string& name() const;
  /// The files that `#include` brought in. A name may occur more than once.
  [[nodiscard]] const std::vector<std::string>& includes() const;
  [[nodiscard]] std::span<const std::uint32_t> spirv() const;
  /// Constants matter here because they can size work groups and arrays.
  [[nodiscard]] Interface reflect(const Constants& constants = {}) const;

 private:
  friend struct detail::Handles;
  explicit Shader(std::shared_ptr<const detail::ShaderState> state) : state_(std::move(state)) {}
  std::shared_ptr<const detail::ShaderState> state_;
};

}  // namespace crosskern
