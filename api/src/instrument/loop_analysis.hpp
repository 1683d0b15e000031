// Finds loops, and proves the short counting ones finite. Those are left alone, because a check
// would keep the driver from unrolling them and holding their arrays in registers.
#pragma once

#include "spirv/values.hpp"

namespace crosskern::detail {

struct Loop {
  std::size_t function = 0;
  spirv::Id header = 0;
  spirv::Id merge = 0;
  std::set<spirv::Id> blocks;
  spirv::Place place;
  spirv::Place body;  ///< The first line inside, other than the loop's own.
  bool has_barrier = false;
  bool is_short = false;
  int trips = 0;  ///< The most that a short loop makes.
};

struct LoopAnalysis {
  std::vector<Loop> loops;
  double most_iterations = 0;  ///< Of all loops in one invocation together. It may be infinite.
  /// The most that some integers can be. None of them is ever negative.
  std::unordered_map<spirv::Id, std::uint64_t> maxima;
};

/// Each loop's header must hold only phis, the merge and a plain branch, as after Builder::rewrite.
LoopAnalysis analyze_loops(const spirv::Module& module);

}  // namespace crosskern::detail
