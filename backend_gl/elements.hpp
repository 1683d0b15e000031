// What NVIDIA gets wrong about the parts of arrays and vectors.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// The length of the vector of doubles from which a variable picks at the path's end, or 0.
std::uint32_t indexed_doubles(const spirv::Module& module, std::span<const spirv::Id> path);

/// What a driver's variables cannot be trusted with.
struct Unheld {
  /// Each becomes a pair of words, where there are arrays or vectors of them.
  bool wide_integers = false;
  /// A vector of them becomes an array where a variable indexes one, or a shared one has over two.
  bool doubles = false;
  /// A shared one becomes a uint.
  bool bools = false;
};

/// Changes what local, private and shared variables hold.
void hold_in_plain_types(spirv::Module& module, Unheld unheld);

/// No compiler can see that an index into a local variable was made from a bool.
void hide_boolean_indices(spirv::Module& module);

}  // namespace crosskern::gl
