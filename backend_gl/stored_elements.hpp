#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA misplaces a store to `a[i]` if `a` is a local array of structs or arrays that is also
/// assigned whole. For up to 16 elements, it becomes a branch for each.
void branch_on_stored_elements(spirv::Module& module);

}  // namespace crosskern::gl
