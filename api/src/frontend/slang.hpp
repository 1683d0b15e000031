// HLSL and Slang to SPIR-V, through the Slang project's compiler. That is a program of its own,
// which only users of these languages need to have.
#pragma once

#include <crosskern/shader.hpp>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// Its entry point is named "main". It is not validated. `included` gets the files that it read.
spirv::Module compile_slang(const std::vector<Source>& units, const CompileOptions& options,
                            std::vector<std::string>& included);

}  // namespace crosskern::detail
