// Where NVIDIA loses track of whether the result of a function on bits is signed.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// bitCount, findLSB and findMSB have the type of their operand there, so that `max` of one is
/// unsigned. The first two get a signed operand, and the last has its result hidden.
void make_bit_counts_signed(spirv::Module& module);

}  // namespace crosskern::gl
