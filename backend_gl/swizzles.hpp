// What NVIDIA gets wrong about swizzles.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// any() or all() can be wrong, or never compile, if a swizzle or a constructor has put one bool
/// into several components. Where that may be, each component becomes its own bit of a number.
void test_repeated_bools_as_bits(spirv::Module& module);

/// Before a barrier or a subgroup operation, it can drop both a change of one component and an
/// operation on a swizzle that reads it. In a module with either, no arithmetic on vectors can see
/// where such operands come from.
void disguise_swizzled_operands(spirv::Module& module);

}  // namespace crosskern::gl
