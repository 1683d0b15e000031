// What NVIDIA gets wrong about swizzles.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// Before a barrier or a subgroup operation, it can drop both a change of one component and an
/// operation on a swizzle that reads it. In a module with either, no arithmetic on vectors can see
/// where such operands come from.
void disguise_swizzled_operands(spirv::Module& module);

}  // namespace crosskern::gl
