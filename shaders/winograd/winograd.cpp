// Launches Winograd's three transforms around a grouped product. See transforms.glsl.
#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/solver.hpp"

namespace crosskern::kernels::detail {
namespace {

Groups grid_for(const Context& context, std::uint64_t invocations) {
  constexpr std::uint64_t group_size = 128;
  return flat_grid(context.device(), divide_up(invocations, group_size));
}

Kernel<SourceAndResult> transform(const Context& context, const char* file, const Problem& problem,
                                  const Plan& plan) {
  return make_kernel<SourceAndResult>(
      context, {file, {{"UNIT", plan.winograd_unit()}}, {shape_constants(problem.shape)}});
}

}  // namespace

AnyBuffer winograd_weights(const Context& context, const Problem& problem, const Plan& plan,
                           const AnyBuffer& weights) {
  const Conv2dShape points = tiled_problem(problem, plan).shape;
  Buffer<float> result =
      context.device().buffer<float>(points.weight_count(), {.label = "Winograd weights"});
  context.device().run(transform(context, "winograd/weights.comp", problem, plan),
                       grid_for(context, result.size() / points.groups), {weights, result});
  return result;
}

Recorder winograd(const Context& context, const Problem& problem, const Plan& plan) {
  const Problem points = tiled_problem(problem, plan);
  const auto input = transform(context, "winograd/input.comp", problem, plan);
  const Recorder product = partial_product(context, points, plan);
  Variant variant{"winograd/output.comp",
                  {{"UNIT", plan.winograd_unit()}, {"HALF", 0}, {"VECTOR", 0}},
                  {problem_constants(problem)}};
  variant.options.constants.emplace("SPLITS", plan.splits);
  const auto output = make_kernel<FinishArgs>(context, variant);

  const Groups input_grid = grid_for(context, points.m() * points.k());
  const Groups output_grid = grid_for(context, points.m() * points.n());
  const std::uint64_t sum_count = partial_count(points, plan);
  const std::uint64_t patch_count = points.shape.input.size();
  ContextState::of(context).reserve_scratch(0, sum_count);
  ContextState::of(context).reserve_scratch(1, patch_count);
  return [=](Commands& commands, const Operands& in) {
    const AnyBuffer sums = ContextState::of(context).scratch(0).slice(0, sum_count);
    const AnyBuffer patches = ContextState::of(context).scratch(1).slice(0, patch_count);
    commands.dispatch(input, input_grid, {in.source, patches});
    product(commands, {patches, in.weights, in.bias, in.residual, sums});
    commands.dispatch(output, output_grid, {sums, in.bias, in.residual, in.result});
  };
}

}  // namespace crosskern::kernels::detail
