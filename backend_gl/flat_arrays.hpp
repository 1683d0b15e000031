// NVIDIA loses track of the stores to a nested local array.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// In a local variable that is more than a plain array of numbers or vectors, a store by a variable
/// index can be lost, reach a copy, or be missed by a later read of `a[1]`. So a variable with such
/// a store becomes plain arrays, one for each member of its structs.
void flatten_stored_arrays(spirv::Module& module);

}  // namespace crosskern::gl
