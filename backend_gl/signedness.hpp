// Where NVIDIA loses track of whether a number is signed.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// bitCount, findLSB and findMSB have the type of their operand there, so that `max` of one is
/// unsigned. The first two get a signed operand, and the last has its result hidden.
void make_bit_counts_signed(spirv::Module& module);

/// It takes float(uint(x)) and float(x) for the same. In a module with both kinds of conversion,
/// the unsigned one gets its operand in another form.
void disguise_unsigned_conversions(spirv::Module& module);

}  // namespace crosskern::gl
