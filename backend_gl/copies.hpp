// What Mesa gets wrong about copies from one variable to another.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// It drops a copy from read-only memory to a buffer if the same copy came before, whatever has
/// been stored there since. The value is negated twice on its way, which costs nothing.
void disguise_buffer_copies(spirv::Module& module);

/// It reads an array or a matrix in place of its copy, although that has changed since. It also
/// sees such a copy in a loop over local ones. So the copy's first element is written again, with
/// the same value in a form that it cannot see through. Values must have been demoted.
void disguise_array_copies(spirv::Module& module);

/// NVIDIA takes `a[0] = b[0].wzyx; a[1] = b[1];` for a whole copy into the local array `a`. It
/// cannot see through a swizzle of what may be a first element, unless that only feeds arithmetic.
void disguise_swizzled_copies(spirv::Module& module);

}  // namespace crosskern::gl
