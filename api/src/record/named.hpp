#pragma once

#include "record/reads.hpp"
#include "record/supplied.hpp"

namespace crosskern::detail {

/// Finds each name in the shader's interface, and packs the values to their reflected offsets.
Supplied supply_by_name(const Program& program, Reads& reads, const Arguments& arguments);
/// The first part that Arguments::set() could take `path` for. Throws if there is none.
const Member& find_value(const Program& program, const std::string& path);

}  // namespace crosskern::detail
