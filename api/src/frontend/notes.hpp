// Facts about GL-dialect sources that travel inside the module, as Module::notes.
#pragma once

#include <crosskern/interface.hpp>
#include <set>
#include <string>

#include "spirv/module.hpp"

namespace crosskern::detail {

inline constexpr std::string_view loose_uniform_block = "gl_DefaultUniformBlock";

/// glslang was asked to add 1 to each declared binding, which leaves the others at 0. This takes
/// the 1 off again, and gives each of the others a free binding and a note.
void number_undeclared_bindings(spirv::Module& module);
std::set<spirv::Id> undeclared_bindings(const spirv::Module& module);

/// `probe` is the same shader with the uniforms of these names as initialized globals.
void note_initializers(spirv::Module& module, const spirv::Module& probe,
                       const std::set<std::string>& names);
/// Sets the initializers of the members of the block of loose uniforms.
void read_initializers(const spirv::Module& module, Member& block);

}  // namespace crosskern::detail
