// What NVIDIA gets wrong about the parts of arrays and vectors.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// The length of the vector of doubles from which a variable picks at the path's end, or 0.
std::uint32_t indexed_doubles(const spirv::Module& module, std::span<const spirv::Id> path);

/// Changes what local, private and shared variables hold. With `wide_integers`, a 64-bit integer
/// becomes a pair of words where there are arrays or vectors of them. With `doubles`, a vector of
/// doubles becomes an array where a variable indexes one, or where a shared one has over two.
void hold_in_plain_types(spirv::Module& module, bool wide_integers, bool doubles);

/// No compiler can see that an index into a local variable was made from a bool.
void hide_boolean_indices(spirv::Module& module);

}  // namespace crosskern::gl
