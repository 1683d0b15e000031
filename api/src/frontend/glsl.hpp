// GLSL in either dialect to SPIR-V, through glslang.
#pragma once

#include <crosskern/shader.hpp>
#include <string>
#include <vector>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// Validated, and not yet optimized. `included` gets the names of the included files.
spirv::Module compile_glsl(const std::vector<Source>& units, const CompileOptions& options,
                           std::vector<std::string>* included = nullptr);

/// Whether this build's glslang knows GL_KHR_cooperative_matrix and GL_NV_cooperative_matrix2.
bool compiles_cooperative_matrices();
/// And GL_EXT_bfloat16.
bool compiles_bfloat16();

}  // namespace crosskern::detail
