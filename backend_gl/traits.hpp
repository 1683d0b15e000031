// What an OpenGL driver can do.
#pragma once

#include <glad/gl.h>

#include "backend/contract.hpp"

namespace crosskern::gl {

/// `known` is what an earlier context has found on this device, if there was one.
backend::Traits find_traits(const GladGLContext& gl, const DeviceInfo* known);

/// The bits of a timestamp that count. As few as 30 may, or none (OpenGL 4.5, 4.2.1).
std::uint64_t timestamp_mask(const GladGLContext& gl);

}  // namespace crosskern::gl
