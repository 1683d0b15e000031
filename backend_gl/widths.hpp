// NVIDIA's compiler does an operation in a narrower type where it thinks that the operands fit, and
// it can be wrong. These passes hide how wide a number once was.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// A shift of a 64-bit integer by a constant loses the upper half. No compiler can fold its count.
void hide_wide_shift_counts(spirv::Module& module);

/// For the driver's own 8- and 16-bit types: a widened integer is extended once more, a half meets
/// a 64-bit integer through a float, and lanes exchange floats as their bits.
void hide_narrow_origins(spirv::Module& module);

}  // namespace crosskern::gl
