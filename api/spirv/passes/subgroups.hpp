// Passes for drivers whose subgroups are incomplete or faulty.
#pragma once

#include "spirv/module.hpp"

namespace crosskern::spirv {

/// A module may declare a subgroup's sizes, ids and masks signed. In GLSL they never are.
void make_subgroup_inputs_unsigned(Module& module);

/// For drivers whose lanes run in step: a barrier of a subgroup orders memory, and waits for
/// nobody. Returns whether there was one.
bool replace_subgroup_barriers(Module& module);

/// The work group becomes one row, and its invocations keep their ids. Returns how many there are.
std::uint32_t flatten_group(Module& module);

/// gl_SubgroupID and gl_NumSubgroups are worked out from the invocation's index. The driver must
/// fill each subgroup of a one-row group with consecutive invocations. Other shapes become such a
/// row, since a driver may start a new subgroup with each of their rows. Returns whether the module
/// has either input.
bool compute_subgroup_inputs(Module& module, std::uint32_t subgroup_size);

/// Where lanes may ask for the sizes of different buffers or images, each is picked by a constant.
void spell_out_measured_resources(Module& module);

/// The size of a level that a variable picks is worked out from that of level 0.
void derive_level_sizes(Module& module);

}  // namespace crosskern::spirv
