// Changes that make a module mean the same on every driver. Each has a file of its own.
#pragma once

#include <crosskern/format.hpp>
#include <map>

#include "spirv/module.hpp"

namespace crosskern::detail {

/// GLSL's `%` on signed numbers takes the dividend's sign, as in C.
void use_truncated_remainder(spirv::Module& module);
/// Signed remainders become divisions, since drivers disagree on negative operands.
void expand_remainders(spirv::Module& module);
/// A constant index that is out of range becomes a variable one.
void hide_constant_overruns(spirv::Module& module);
/// AMD's min3, max3 and mid3 become plain minima and maxima.
void expand_trinary_min_max(spirv::Module& module);
/// A shared variable's `= {}` becomes stores and a barrier.
void zero_shared_memory(spirv::Module& module, std::uint32_t invocations);
/// `mediump` computes in 32 bits, as it does on desktop OpenGL.
void drop_relaxed_precision(spirv::Module& module);
void drop_printf(spirv::Module& module);
/// Whether the shader promises that nothing else reaches this variable's memory.
bool is_restricted(const spirv::Module& module, spirv::Id variable);
enum class Alias : std::uint8_t { same_descriptor, other_descriptor };
/// Makes the driver keep the order of accesses to variables that share written memory, unless they
/// are restricted.
void declare_aliases(spirv::Module& module, const std::map<spirv::Id, Alias>& aliases);
/// Gives format-less image variables a format.
void declare_formats(spirv::Module& module, const std::map<spirv::Id, Format>& formats);
/// Gives unsized arrays of resources a length.
void size_resource_arrays(spirv::Module& module, const std::map<spirv::Id, std::uint32_t>& lengths);

}  // namespace crosskern::detail
