// Instructions that GLSL, or a driver's compiler, takes in fewer forms than SPIR-V does.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// GLSL's extended multiplications take 32 bits of one signedness. Others go by halves, and with
/// `all` these do too.
void expand_extended_multiplications(spirv::Module& module, bool all);

/// GLSL has no atomic increment or decrement. Each becomes a sum.
void expand_atomic_steps(spirv::Module& module);

/// The four offsets of a gather must be signed.
void make_gather_offsets_signed(spirv::Module& module);

/// Each becomes zero. As a part of a constant, it would make that no constant expression. And
/// NVIDIA can keep one in a variable that was given a value later.
void define_undefined_values(spirv::Module& module);

/// A block is no type in GLSL. Values of one get a plain struct, and move member by member.
void split_whole_blocks(spirv::Module& module);

/// NVIDIA gives a block that is only measured a size of zero. Such a block gets a read that the
/// compiler cannot drop and that never happens.
void keep_measured_blocks(spirv::Module& module);

/// Without GL_KHR_shader_subgroup, the stand-ins that count and find a ballot's bits look past the
/// subgroup's size. Those bits are cleared first.
void mask_ballots(spirv::Module& module);

/// ldexp of a double that is zero gives that zero, whatever the driver makes of its exponent.
void keep_scaled_zeros(spirv::Module& module);

}  // namespace crosskern::gl
