#pragma once

#include <crosskern/kernels/reduce.hpp>
#include <vector>

#include "common/launch.hpp"

namespace crosskern::kernels::detail {

/// The dispatches of one reduction. Each shortens the axis, with f32 in scratch memory between.
class ReducePasses {
 public:
  /// Reduction::mean divides the sum by `divisor`.
  ReducePasses(Context context, Reduction reduction, ReduceShape shape, bool half, double divisor);
  void record(Commands& commands, const AnyBuffer& input, const AnyBuffer& output) const;

 private:
  struct Pass {
    Kernel<SourceAndResult> kernel;
    Groups grid;
    std::size_t results;
  };
  Context context_;
  std::vector<Pass> passes_;
};

}  // namespace crosskern::kernels::detail
