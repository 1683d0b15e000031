// Forms that a GLSL compiler rewrites into others that do not mean the same.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA takes abs(x * y) for abs(x) * abs(y), and abs(x) for never negative. Neither holds for
/// 32-bit integers, whose abs() becomes the lesser of x and -x as unsigned numbers.
void spell_out_magnitudes(spirv::Module& module);

/// NVIDIA turns not() of a swizzled comparison into the opposite comparison, and loses the swizzle.
/// Each component is negated on its own.
void negate_bools_one_by_one(spirv::Module& module);

/// NVIDIA does not negate a number that it finds late to be 0x7fffffff. Wherever x may turn out to
/// be that, -x and y - x take ~x + 1.
void negate_by_complements(spirv::Module& module);

/// NVIDIA can take an unsigned max(a, max(b, -x)) for max(a, max(b, x)). So no unsigned minimum or
/// maximum can see a negation, nor an abs() that will become one.
void hide_negated_extremes(spirv::Module& module);

/// NVIDIA takes max(min(x, a), b) for min(max(x, b), a), even where a is less than b. Where the
/// bounds may be constants that cross, it cannot see where the inner float comes from.
void hide_nested_bounds(spirv::Module& module);

}  // namespace crosskern::gl
