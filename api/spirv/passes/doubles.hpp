#pragma once

#include "spirv/module.hpp"

namespace crosskern::spirv {

/// A vector of floats becomes one of doubles component by component.
void widen_floats_one_by_one(Module& module);

}  // namespace crosskern::spirv
