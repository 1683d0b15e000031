// Stores by a variable index that NVIDIA gets wrong.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// A store to `a[i]` becomes a branch for each element, in a local array of up to 16 vectors that
/// is also read whole. To copy such an array element by element, as flatten_stored_arrays() does
/// with others, gives wrong values on NVIDIA where several are swapped.
void branch_on_stored_vectors(spirv::Module& module);

/// A store to the component that a variable picks, of a buffer's vector of doubles, becomes a
/// branch for each component.
void branch_on_double_components(spirv::Module& module);

}  // namespace crosskern::gl
