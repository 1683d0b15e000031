#pragma once

#include <crosskern/error.hpp>

namespace crosskern::support {

/// Errc::invalid_shader from the GLSL compiler, with what its log says of the cause.
struct CompileError : Error {
  explicit CompileError(const std::string& message) : Error(Errc::invalid_shader, message) {}

  bool is_of_linking = false;   ///< OpenGL would compile each unit, and refuse to link them.
  bool lacks_function = false;  ///< A call matches no function.
};

}  // namespace crosskern::support
