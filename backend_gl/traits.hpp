// What an OpenGL driver can do.
#pragma once

#include <glad/gl.h>

#include "backend/contract.hpp"

namespace crosskern::gl {

backend::Traits find_traits(const GladGLContext& gl);

}  // namespace crosskern::gl
