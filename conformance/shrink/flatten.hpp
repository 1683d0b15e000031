// Writes a case of any format as TOML that names no other file.
#pragma once

#include <string>

#include "conformance/case/case.hpp"
#include "conformance/case/compilations.hpp"

namespace crosskern::conformance::shrink {

/// Expected contents are left out, since they would not hold for a changed shader. GLSL stays GLSL,
/// and any other shader becomes SPIR-V assembly.
std::string flatten(const Case& test, const CompilationLog& log);

/// A case that does nothing but compile this.
std::string flatten(const Compilation& compilation);

bool is_glsl(const Compilation& compilation);

}  // namespace crosskern::conformance::shrink
