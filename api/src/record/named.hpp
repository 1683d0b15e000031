#pragma once

#include "record/reads.hpp"
#include "record/supplied.hpp"

namespace crosskern::detail {

/// Finds each name in the shader's interface, and packs the values to their reflected offsets.
Supplied supply_by_name(const Program& program, Reads& reads, const Arguments& arguments);

}  // namespace crosskern::detail
