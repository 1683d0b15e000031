// SPIR-V takes operands that GLSL does not. Only tools other than glslang write these.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// GLSL's ldexp takes a 32-bit exponent, and SPIRV-Cross would cut a wider one.
void narrow_exponents(spirv::Module& module);

/// GLSL's extended multiplications take 32 bits of one signedness. Others go by halves.
void expand_extended_multiplications(spirv::Module& module);

/// An undefined part would make a constant no constant expression. It becomes zero.
void define_undefined_constants(spirv::Module& module);

/// A block is no type in GLSL. Values of one get a plain struct, and move member by member.
void split_whole_blocks(spirv::Module& module);

}  // namespace crosskern::gl
