// What SPIR-V can say within OpenGL's capabilities, and its GLSL cannot.
#pragma once

#include "backend/contract.hpp"
#include "spirv/module.hpp"

namespace crosskern::gl {

/// Throws Errc::unsupported with the line. A driver that rejects our GLSL means a fault of ours, so
/// each known gap must be refused here.
void refuse_gaps(const spirv::Module& module, const backend::Traits& traits);

}  // namespace crosskern::gl
