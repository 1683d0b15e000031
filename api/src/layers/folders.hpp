#pragma once

#include "spirv/module.hpp"

namespace crosskern::detail {

/// For a module that leaves this machine, in a program or a capture. Each absolute path of a source
/// file becomes the shortest end of it that tells it from the others, which is mostly its name.
void hide_folders(spirv::Module& module);

}  // namespace crosskern::detail
