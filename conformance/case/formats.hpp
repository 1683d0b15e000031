// The reader of each format, and what they share.
#pragma once

#include <crosskern/error.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/case/read.hpp"
#include "support/resources.hpp"
#include "support/shader_text.hpp"

namespace crosskern::conformance {

using support::find_resource;
using support::is_spirv;
using support::load_shader;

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

/// Shader::from_sources(), but it refuses macros for SPIR-V.
Shader compile_shader(const std::vector<Source>& units, const CompileOptions& options);
/// The same, adding the time that it takes and the files that it compiles to the case's.
Shader compile_shader(Case& test, const std::vector<Source>& units, const CompileOptions& options);

/// A script may bind less than a block declares, if the shader never reaches the rest. crosskern
/// refuses that, so such buffers grow.
void pad_to_blocks(Case& test);

/// Refuses a case with more than limits::commands.
void count_commands(std::uint64_t& total, std::uint64_t more, const Place& place);

}  // namespace crosskern::conformance
