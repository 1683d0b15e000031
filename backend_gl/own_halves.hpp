// What NVIDIA gets wrong about its own 16-bit floats. Its compiler takes a move between a half and
// a float for a plain copy, and drops it.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// A minus sign or an abs() gets lost where no arithmetic is left to carry it, as in `-x`,
/// `0.0hf - x`, `x * -1.0hf` and `sqrt(x * x)`. So it sees neither, and computes only sums,
/// products and extremes in 16 bits.
void hide_signs_of_halves(spirv::Module& module);

/// A float that shares a register with a half has wrong bits. So each float becomes a half through
/// a hidden word, and so does a half become a float whose bits are used. Other passes use bits, so
/// this follows them.
void convert_halves_by_words(spirv::Module& module);

}  // namespace crosskern::gl
