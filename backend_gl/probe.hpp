// What OpenGL does not tell, and a small shader finds out.
#pragma once

#include <glad/gl.h>

#include <cstdint>

namespace crosskern::gl {

/// The size of GL_ARB_shader_ballot's subgroups, or 0 unless consecutive invocations fill them.
/// It changes the context's program and its first storage binding.
std::uint32_t measure_subgroups(const GladGLContext& gl);

}  // namespace crosskern::gl
