// The reader of each format, and what they share.
#pragma once

#include <crosskern/error.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/read.hpp"

namespace crosskern::conformance {

Case read_toml(std::string_view text, const std::string& file, const ReadOptions& options);
Sweep read_toml_sweep(std::string_view text, const std::string& file);
Case read_piglit(std::string_view text, const std::string& file, const ReadOptions& options);
Case read_amber(std::string_view text, const std::string& file, const ReadOptions& options);
Case read_vkscript(std::string_view text, const std::string& file, const ReadOptions& options);

/// A line of a file, for errors.
struct Place {
  std::string_view file;
  std::uint32_t line = 0;

  [[noreturn]] void fail(std::string_view cause, Errc code = Errc::invalid_argument) const;
  [[noreturn]] void unsupported(std::string_view cause) const { fail(cause, Errc::unsupported); }
  /// Throws `error` again with this place in front, unless it starts with a line of this file.
  [[noreturn]] void rethrow(const Error& error) const;
};

/// Compiles GLSL, SPIR-V assembly or binary SPIR-V, told apart by content.
Shader compile_shader(const std::vector<Source>& units, const CompileOptions& options);
/// The same, adding the time that it takes and the files that it compiles to the case's.
Shader compile_shader(Case& test, const std::vector<Source>& units, const CompileOptions& options);
/// A shader file as a unit: decoded text, or the bytes of binary SPIR-V.
Source load_shader(const std::filesystem::path& path);
bool is_spirv(std::string_view bytes);

/// A script may bind less than a block declares, if the shader never reaches the rest. crosskern
/// refuses that, so such buffers grow.
void pad_to_blocks(Case& test);

/// The resource that Arguments::bind() would take `name` for, if there is one.
const Resource* find_resource(const Interface& interface, const std::string& name);

/// Refuses a case with more than limits::commands.
void count_commands(std::uint64_t& total, std::uint64_t more, const Place& place);

}  // namespace crosskern::conformance
