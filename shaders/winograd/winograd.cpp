// Launches Winograd's three transforms around a grouped product. See transforms.glsl.
#include <algorithm>
#include <bit>

#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "conv2d/tiling.hpp"

namespace crosskern::kernels::detail {
namespace {

constexpr std::uint32_t invocations_a_group = 128;

struct InputArgs {
  In<std::byte> source;
  In<std::byte> weights;
  Out<std::byte> result;
};
struct OutputArgs {
  In<std::byte> source;
  In<std::byte> bias;
  In<std::byte> residual;
  InOut<std::byte> result;
  In<std::byte> pixels;
  In<std::byte> weights;
};

Groups grid_for(const Context& context, std::uint64_t invocations) {
  return flat_grid(context.device(), divide_up(invocations, invocations_a_group));
}

}  // namespace

AnyBuffer winograd_weights(const Context& context, const Problem& problem, const Plan& plan,
                           const AnyBuffer& weights) {
  const Conv2dShape points = tiled_problem(problem, plan).shape;
  Buffer<float> result = context.device().buffer<float>(
      points.weight_count() + problem.shape.input.channels, {.label = "Winograd weights"});
  const auto kernel = make_kernel<SourceAndResult>(context, {"winograd/weights.comp",
                                                             {{"UNIT", plan.winograd_unit()}},
                                                             {shape_constants(problem.shape)}});
  context.device().run(kernel, grid_for(context, points.weight_count() / points.groups),
                       {weights, result});
  return result;
}

Recorder winograd(const Context& context, const Problem& problem, const Plan& plan) {
  const Problem points = tiled_problem(problem, plan);
  const std::uint32_t channels = problem.shape.input.channels;
  const std::uint32_t segment = std::clamp(std::bit_ceil(channels), 8U, invocations_a_group);
  const std::uint64_t segments = divide_up(channels, segment);
  const auto variant = [&](const char* file, const Constants& constants) {
    return Variant{file, {{"UNIT", plan.winograd_unit()}, {"HALF", 0}, {"VECTOR", 0}}, {constants}};
  };
  Variant start = variant("winograd/input.comp", shape_constants(problem.shape));
  start.options.constants.insert({{"SEGMENT", segment}, {"SEGMENTS", segments}});
  const auto input = make_kernel<InputArgs>(context, start);
  const Recorder product = tiles(context, points, plan);
  Variant finish = variant("winograd/output.comp", shape_constants(problem.shape));
  add_epilogue(context.device(), problem, finish);
  finish.options.constants.emplace("SPLITS", plan.splits);
  const std::uint32_t finishers = wide_group(context.device());
  finish.macros["GROUP_SIZE"] = finishers;
  const auto output = make_kernel<OutputArgs>(context, finish);

  const Groups input_grid = grid_for(context, points.m() * segment * segments);
  const Groups output_grid =
      flat_grid(context.device(), divide_up(points.m() * points.n(), finishers));
  const std::uint64_t sum_count = Tiling(context.device().info(), points, plan).sums;
  const std::uint64_t patch_count = points.shape.input.size();
  ContextState::of(context).reserve_scratch(0, sum_count);
  ContextState::of(context).reserve_scratch(1, patch_count);
  return [=](Commands& commands, const Operands& in) {
    const AnyBuffer sums = ContextState::of(context).scratch(0).slice(0, sum_count);
    const AnyBuffer patches = ContextState::of(context).scratch(1).slice(0, patch_count);
    commands.dispatch(input, input_grid, {in.source, in.weights, patches});
    product(commands, {patches, in.weights, in.bias, in.residual, sums});
    commands.dispatch(output, output_grid,
                      {sums, in.bias, in.residual, in.result, in.source, in.weights});
  };
}

}  // namespace crosskern::kernels::detail
