// Stores by a variable index that NVIDIA gets wrong.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA misplaces a store to `a[i]` in a local variable that is also copied whole: into it or out
/// of it for elements that are structs or arrays, and out of it for vectors and matrices. For up to
/// 16 elements, the first such index becomes a branch for each.
void branch_on_stored_elements(spirv::Module& module);

/// In a local array of structs or arrays, a second read of `a[1]` can miss a store to `a[i]` since
/// the first. The index of such a read is hidden from the compiler.
void hide_read_elements(spirv::Module& module);

/// A store to the component that a variable picks, of a buffer's vector of doubles, becomes a
/// branch for each component.
void branch_on_double_components(spirv::Module& module);

}  // namespace crosskern::gl
