#pragma once

#include "spirv/module.hpp"

namespace crosskern::gl {

/// SPIRV-Cross knows a few of the bitcasts that change the number of components, and writes a
/// conversion for the others: packInt2x32 loses its high word. They become shifts.
void regroup_bitcasts(spirv::Module& module);

}  // namespace crosskern::gl
