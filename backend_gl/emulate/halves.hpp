// 16-bit floats that are held in 32-bit ones. Each function takes scalars and vectors.
//
// packHalf2x16 alone will not do: GLSL lets it round either way, and it need not keep a NaN's bits.
#pragma once

#include "spirv/math.hpp"

namespace crosskern::gl {

/// The half that a float rounds to. This one takes matrices too.
spirv::Id round_to_half(spirv::Math& math, spirv::Routines& routines, spirv::Id floats,
                        bool toward_zero);
/// The half whose bits are the low 16 of a uint.
spirv::Id half_from_bits(spirv::Math& math, spirv::Routines& routines, spirv::Id uints);
/// The reverse, for a float that holds a half.
spirv::Id bits_of_half(spirv::Math& math, spirv::Routines& routines, spirv::Id floats);

}  // namespace crosskern::gl
