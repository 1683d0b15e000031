// Gives a module without source lines some text that findings can point into.
#pragma once

#include <string>

#include "spirv/module.hpp"

namespace crosskern::capture {

struct Decompiled {
  std::string file;
  std::string text;
};

/// GLSL, or assembly where SPIRV-Cross cannot write the module. Each instruction gets its line
/// there, and is otherwise left as it is.
Decompiled decompile(spirv::Module& module);

}  // namespace crosskern::capture
