// The instrumenting passes. Each has a file of its own.
#pragma once

#include "instrument/loop_analysis.hpp"
#include "instrument/runtime.hpp"

namespace crosskern::detail {

/// Gives each loop that is not short a way out. Returns the first loop's site, if there is a loop.
std::optional<std::uint32_t> limit_loops(Runtime& runtime, const std::vector<Loop>& loops);

/// Guards each access whose index is not known to be in range. With `robust`, a texture fetch is
/// only reported, since the device gives zero by itself.
void check_bounds(Runtime& runtime, const spirv::Values& values, const LoopAnalysis& analysis,
                  bool robust);
/// Guards only shared and local arrays, and reports nothing.
void guard_local_arrays(spirv::Module& module);
/// A cooperative matrix that is not wholly inside its buffer reads as zero, and is not stored.
void guard_matrices(spirv::Module& module);
/// Follows each access to shared memory in the shadow.
void check_races(Runtime& runtime, const spirv::Values& values);
void check_finite(Runtime& runtime, const spirv::Values& values);
/// debugPrintfEXT and crosskern_assert.
void log_prints(Runtime& runtime);

}  // namespace crosskern::detail
