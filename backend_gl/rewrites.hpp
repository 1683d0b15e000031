// Forms that a GLSL compiler rewrites into others that do not mean the same.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA takes abs(x * y) for abs(x) * abs(y), and abs(x) for never negative. Neither holds for
/// 32-bit integers, and it can also lose their abs() on its way into a vector. So its operand and
/// its result pass through bit fields of whole words.
void disguise_magnitudes(spirv::Module& module);

/// NVIDIA does not negate a number that it finds late to be 0x7fffffff. Wherever x may turn out to
/// be that, -x and y - x take ~x + 1.
void negate_by_complements(spirv::Module& module);

/// NVIDIA takes max(min(x, a), b) for min(max(x, b), a), even where a is less than b. Where the
/// bounds may be constants that cross, it cannot see where the inner float comes from.
void hide_nested_bounds(spirv::Module& module);

}  // namespace crosskern::gl
