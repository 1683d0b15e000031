#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// NVIDIA's and Mesa's GLSL compilers take two variables for separate memory. Within a basic block
/// they move a read of one past a write to the other, whatever barriers stand between. So Aliased
/// variables become volatile, and each write gets a block of its own, behind a test that holds.
void order_aliased_accesses(spirv::Module& module);

/// Mesa moves a read past a barrier in the same way, so each barrier gets a block of its own too.
void isolate_barriers(spirv::Module& module);

/// Within a block, it can overlook that an atomic reads what was stored. Each gets its own as well.
void isolate_atomics(spirv::Module& module);

}  // namespace crosskern::gl
