// NVIDIA's compiler makes a minus sign, an abs() or a clamp to 0 and 1 a part of the instruction
// next to it. Some instructions cannot take that, so their numbers pass through bit fields of whole
// words, which cost nothing.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// With a sign, the store of four 64-bit numbers to a buffer is wrong, and the conversion of an
/// integer to a double is rejected.
void part_signs_from_wide_numbers(spirv::Module& module);

/// With a clamp, unpackUnorm4x8() gives halves, and a float from another lane is rejected.
void part_clamps_from_sources(spirv::Module& module);

}  // namespace crosskern::gl
