// What drivers get wrong about 64-bit integers.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// No compiler can fold the count of a 64-bit shift.
void hide_wide_shift_counts(spirv::Module& module);

/// In a module with a 64-bit sum, no compiler sees a shift to the left by a constant above 32. Such
/// a shift is done on words, and a count that may turn out to be one is hidden.
void hide_shifted_terms(spirv::Module& module);

/// The -1 of findLSB and findMSB is extended without its sign. The sign is spelled out.
void extend_signs_by_hand(spirv::Module& module);

}  // namespace crosskern::gl
