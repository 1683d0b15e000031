// Launches gemm.comp or cooperative.comp, and finish.comp where their sums are partial.
#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/solver.hpp"

namespace crosskern::kernels::detail {
namespace {

struct PartialArgs {
  In<std::byte> source;
  In<std::byte> weights;
  Out<std::byte> result;
};

Variant tile_variant(const Device& device, const Problem& problem, const Plan& plan, bool partial) {
  const bool cooperative = plan.algorithm == Algorithm::cooperative;
  const std::uint32_t chunk = chunk_size(plan);
  const Conv2dShape& shape = problem.shape;
  Variant variant{cooperative ? "gemm/cooperative.comp" : "gemm/gemm.comp",
                  {{"HALF", problem.half},
                   {"VECTOR", 1},
                   {"CHUNK", chunk},
                   {"A_CHUNKS", shape.input.channels / shape.groups % chunk == 0},
                   {"B_CHUNKS", problem.n() % chunk == 0},
                   {"PARTIAL", partial}},
                  {partial ? shape_constants(shape) : problem_constants(problem)}};
  const Tile& tile = plan.tile;
  const std::uint32_t threads = group_size(device.info(), plan);
  KernelOptions& options = variant.options;
  options.constants.insert({{"0", threads},
                            {"THREADS", threads},
                            {"TILE_M", tile.m},
                            {"TILE_N", tile.n},
                            {"TILE_K", tile.k},
                            {"PART_M", tile.part_m},
                            {"PART_N", tile.part_n},
                            {"SLICES", tile.slices},
                            {"STAGES", tile.stages},
                            {"RUN_TAPS", run_taps(problem, plan)},
                            {"SPLITS", plan.splits}});
  if (cooperative) {
    const MatrixShape matrix = matrix_shape(device.info()).value();
    options.constants.insert(
        {{"MATRIX_M", matrix.m}, {"MATRIX_N", matrix.n}, {"MATRIX_K", matrix.k}});
    if (device.has(Feature::subgroup_size_control)) {
      options.subgroup_size = device.info().subgroup_size;
      options.full_subgroups = true;
    }
  }
  return variant;
}

}  // namespace

Recorder partial_product(const Context& context, const Problem& tiled, const Plan& plan) {
  const Device& device = context.device();
  const auto kernel = make_kernel<PartialArgs>(context, tile_variant(device, tiled, plan, true));
  const Groups grid = flat_grid(device, group_count(tiled, plan));
  return [=](Commands& commands, const Operands& in) {
    commands.dispatch(kernel, grid, {in.source, in.weights, in.result});
  };
}

Recorder tiled_product(const Context& context, const Problem& problem, const Plan& plan) {
  const Device& device = context.device();
  if (!is_partial(problem, plan)) {
    const auto kernel =
        make_kernel<ProductArgs>(context, tile_variant(device, problem, plan, false));
    const Groups grid = flat_grid(device, group_count(problem, plan));
    return [=](Commands& commands, const Operands& in) {
      commands.dispatch(kernel, grid, {in.source, in.weights, in.bias, in.residual, in.result});
    };
  }

  const Recorder product = partial_product(context, problem, plan);
  const bool vector = problem.n() % 4 == 0;
  Variant variant{"gemm/finish.comp",
                  {{"HALF", problem.half}, {"VECTOR", vector}},
                  {problem_constants(problem)}};
  variant.options.constants.emplace("SPLITS", plan.splits);
  const auto finish = make_kernel<FinishArgs>(context, variant);
  const Groups grid = each_output_grid(device, problem.shape.output(), problem.half, vector);
  const std::uint64_t count = partial_count(problem, plan);
  ContextState::of(context).reserve_scratch(0, count);
  return [=](Commands& commands, const Operands& in) {
    const AnyBuffer sums = ContextState::of(context).scratch(0).slice(0, count);
    product(commands, {in.source, in.weights, in.bias, in.residual, sums});
    commands.dispatch(finish, grid, {sums, in.bias, in.residual, in.result});
  };
}

}  // namespace crosskern::kernels::detail
