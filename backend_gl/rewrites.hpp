// Forms that a GLSL compiler rewrites into others that do not mean the same.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA takes abs(x * y) for abs(x) * abs(y), and abs(x) for never negative. Neither holds for
/// integers, whose abs() becomes a flip of the bits and a subtraction.
void spell_out_magnitudes(spirv::Module& module);

/// NVIDIA turns not() of a swizzled comparison into the opposite comparison, and loses the swizzle.
/// Each component is negated on its own.
void negate_bools_one_by_one(spirv::Module& module);

/// NVIDIA takes max(min(x, a), b) for min(max(x, b), a), even where a is less than b. Where both
/// bounds are constants, it cannot see where the inner float comes from.
void hide_nested_bounds(spirv::Module& module);

/// Mesa drops a copy from read-only memory to a buffer if the same copy came before, whatever has
/// been stored there since. The value is negated twice on its way, which costs nothing.
void disguise_buffer_copies(spirv::Module& module);

/// Mesa can read a local array or matrix in place of its copy, although it has changed since. If a
/// variable indexes one, each of its numbers is negated twice on the way to a copy.
void disguise_local_copies(spirv::Module& module);

}  // namespace crosskern::gl
