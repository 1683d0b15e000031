// Results that are rounded in another way than to nearest, on a driver that rounds to nearest.
#pragma once

#include "spirv/math.hpp"

namespace crosskern::gl {

/// Whether a rounding mode decides this instruction's result. Vulkan only bounds the others.
bool is_correctly_rounded(const spirv::Module& module, const spirv::Instruction& in);

/// The 32-bit result of such an instruction, rounded toward zero.
spirv::Id compute_toward_zero(spirv::Math& math, const spirv::Instruction& in);

/// A double as the float that rounds to the same half: toward zero, and odd if that is inexact.
spirv::Id round_to_odd(spirv::Math& math, spirv::Id doubles);

}  // namespace crosskern::gl
