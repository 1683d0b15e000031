// Calls glslang, and turns what it says into our errors.
#pragma once

#include <optional>

#include "frontend/dialect.hpp"
#include "frontend/includes.hpp"
#include "spirv/module.hpp"

namespace crosskern::detail {

struct GlslangResult {
  spirv::Words words;  ///< Empty after an error.
  std::string log;
  std::vector<std::string> trees{};  ///< Each unit's syntax tree, as glslang prints it.
};

enum class Goal : std::uint8_t { words, trees };

/// Compiles and links the units, in whichever dialect they are, for this version of SPIR-V.
GlslangResult run_glslang(const std::vector<Unit>& units, std::uint32_t target, Includes& includes,
                          Goal goal = Goal::words);

/// The log of parsing one unit, which goes on after an error.
std::string find_all_errors(const Unit& unit, Includes& includes);

/// The text of each unit, with `#line` directives for its files. Nothing after an error.
std::optional<std::vector<std::string>> preprocess(const std::vector<Unit>& units,
                                                   Includes& includes);

/// Throws the errors in the log: Errc::unsupported for what glslang lacks, else invalid_shader.
[[noreturn]] void report_errors(const std::string& log, const std::string& name);

std::string glslang_version();

}  // namespace crosskern::detail
