// Writes a case as AmberScript.
#pragma once

#include "conformance/case/compilations.hpp"
#include "conformance/shrink/expected.hpp"

namespace crosskern::conformance::shrink {

/// Without the first line, `#!amber`. Each shader is SPIR-V assembly, so that no other compiler
/// stands between the script and the driver, with its GLSL in a comment. Throws Errc::unsupported
/// for what AmberScript cannot say.
std::string to_amber(const Case& test, const CompilationLog& log,
                     const std::vector<Expected>& expected);

}  // namespace crosskern::conformance::shrink
