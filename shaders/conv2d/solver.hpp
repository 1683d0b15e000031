// Turns a Plan into kernels.
#pragma once

#include <crosskern/kernels/context.hpp>
#include <optional>

#include "conv2d/plan.hpp"
#include "conv2d/problem.hpp"

namespace crosskern::kernels::detail {

/// A Problem's kernels under one Plan. Conv2d and Gemm are thin layers over it.
class Solver {
 public:
  Solver(Context context, const Problem& problem, const Plan& plan);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// What record() takes in place of these weights. They are transformed or packed, once.
  [[nodiscard]] AnyBuffer prepare(const AnyBuffer& weights) const;
  void record(Commands& commands, const Operands& operands) const;

 private:
  Context context_;
  Problem problem_;
  Plan plan_;
  Recorder record_;
};

class Tensors;
/// Checks that a residual is given exactly if the options ask for one. Returns what to bind.
AnyBuffer residual_or(const AnyBuffer& stand_in, std::string_view launcher, const Problem& problem,
                      const std::optional<AnyBuffer>& residual, Tensors& tensors);

/// In gemm/tiled.cpp. Where the sums are partial, the first leaves them in `result`, laid out as
/// tiles.glsl says, and the second finishes them.
Recorder tiles(const Context& context, const Problem& tiled, const Plan& plan);
Recorder tiled_product(const Context& context, const Problem& problem, const Plan& plan);

/// In winograd/winograd.cpp.
Recorder winograd(const Context& context, const Problem& problem, const Plan& plan);
AnyBuffer winograd_weights(const Context& context, const Problem& problem, const Plan& plan,
                           const AnyBuffer& weights);

}  // namespace crosskern::kernels::detail
