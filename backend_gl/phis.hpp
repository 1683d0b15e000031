#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// On the phis of optimized loops and switches, SPIRV-Cross writes undeclared copies or aborts.
/// In a function that has such phis, all become variables, as glslang would have written them.
void demote_phis(spirv::Module& module);

}  // namespace crosskern::gl
