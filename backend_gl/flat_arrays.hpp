// Stores by a variable index that NVIDIA gets wrong.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// A store to `a[i]` of a local variable can be lost, reach a copy, or be missed by a later read of
/// `a[1]`. Plain arrays of numbers are safe, and so are those of vectors that are never read whole.
/// Any other variable with such a store becomes plain arrays, one for each member of its structs.
void flatten_stored_arrays(spirv::Module& module);

}  // namespace crosskern::gl
