// NVIDIA takes an array that nothing has set for whatever a loop may put there.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// In `T q; while (go) { if (c) { q = p; go = false; } } if (go) q = p;`, it then drops the second
/// store. So an array or a matrix starts as zero if it is first set in a loop, and also outside it.
/// The driver makes that code of a `return` in a loop, so spirv::merge_returns_of_arrays() goes
/// first.
void zero_arrays_set_in_loops(spirv::Module& module);

/// Once it knows the condition, it leaves a choice between two constant arrays unset. So it does
/// not get to know.
void hide_choices_of_arrays(spirv::Module& module);

}  // namespace crosskern::gl
