// Launches gemm.comp or cooperative.comp, and finish.comp where their sums are partial.
#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "cooperative/packing.hpp"

namespace crosskern::kernels::detail {
namespace {

struct PartialArgs {
  In<std::byte> source;
  In<std::byte> weights;
  Out<std::byte> result;
};

// The same two with what doubts.glsl binds.
struct ScaledPartialArgs {
  In<std::byte> source;
  In<std::byte> weights;
  Out<std::byte> result;
  In<std::byte> columns;
  In<std::byte> plain;
};
struct ScaledArgs {
  In<std::byte> source;
  In<std::byte> weights;
  In<std::byte> bias;
  In<std::byte> residual;
  InOut<std::byte> result;
  In<std::byte> columns;
  In<std::byte> plain;
};

Variant tile_variant(const Device& device, const Problem& problem, const Plan& plan,
                     const Tiling& tiling) {
  const Tile& tile = plan.tile;
  Variant variant{"gemm/gemm.comp",
                  {{"HALF", problem.half},
                   {"VECTOR", 1},
                   {"CHUNK", tiling.chunk},
                   {"A_CHUNKS", tiling.a_chunks},
                   {"B_CHUNKS", problem.n() % tiling.chunk == 0},
                   {"REFETCHES", tiling.refetches},
                   {"STASHES", tiling.stashes},
                   {"TAP_MASKS", tiling.tap_masks},
                   {"UNROLLS", tiling.unrolls},
                   {"TRANSPOSES", tiling.transposes},
                   {"PARTIAL", tiling.partial}},
                  {shape_constants(problem.shape)}};
  if (!tiling.partial) add_epilogue(device, problem, variant);
  Constants& constants = variant.options.constants;
  constants.merge(run_constants(tiling));
  constants.insert({{"0", tiling.threads},
                    {"THREADS", tiling.threads},
                    {"TILE_M", tile.m},
                    {"TILE_N", tile.n},
                    {"TILE_K", tile.k},
                    {"PART_M", tile.part_m},
                    {"PART_N", tile.part_n},
                    {"SLICES", tile.slices},
                    {"STAGES", tile.stages},
                    {"SPLITS", plan.splits},
                    {"STEPS", tiling.steps},
                    {"TILES_M", tiling.tiles_m}});
  if (plan.algorithm != Algorithm::cooperative) return variant;

  variant.file = "cooperative/cooperative.comp";
  variant.macros.insert({{"BAND", tile.band},
                         {"THIN", tiling.thin},
                         {"PACKED", tile.is_packed()},
                         {"PARTS", tiling.parts},
                         {"ONE_PHASE", tiling.parts == 2 && tiling.blocks == tile.ahead},
                         {"OCTETS", false}});
  use_matrices(device, variant.options);
  if (tile.is_packed()) constants.emplace("AHEAD", tile.ahead);
  if (tile.band) {
    constants.insert(
        {{"BAND_W", tiling.band_w}, {"BAND_H", tiling.band_h}, {"PLANE_SIZE", tiling.plane_size}});
  }
  return variant;
}

using Dispatcher = std::function<void(Commands&, const Operands&, const Packer::Packed&)>;

Dispatcher dispatcher(const Context& context, const Variant& variant, const Tiling& tiling,
                      bool scaled) {
  const Groups grid = flat_grid(context.device(), tiling.groups);
  const auto with = [&](auto arguments) -> Dispatcher {
    using Args = std::invoke_result_t<decltype(arguments), Operands, Packer::Packed>;
    return [=, kernel = make_kernel<Args>(context, variant)](Commands& commands, const Operands& in,
                                                             const Packer::Packed& weights) {
      commands.dispatch(kernel, grid, arguments(in, weights));
    };
  };
  if (scaled && tiling.partial) {
    return with([](const Operands& in, const Packer::Packed& b) {
      return ScaledPartialArgs{in.source, b.blocks, in.result, b.columns, b.plain};
    });
  }
  if (scaled) {
    return with([](const Operands& in, const Packer::Packed& b) {
      return ScaledArgs{in.source, b.blocks, in.bias, in.residual, in.result, b.columns, b.plain};
    });
  }
  if (tiling.partial) {
    return with([](const Operands& in, const Packer::Packed& b) {
      return PartialArgs{in.source, b.blocks, in.result};
    });
  }
  return with([](const Operands& in, const Packer::Packed& b) {
    return ProductArgs{in.source, b.blocks, in.bias, in.residual, in.result};
  });
}

}  // namespace

Recorder tiles(const Context& context, const Problem& tiled, const Plan& plan) {
  const Tiling tiling(context.device().info(), tiled, plan);
  Variant variant = tile_variant(context.device(), tiled, plan, tiling);
  if (!plan.tile.is_packed()) {
    return [product = dispatcher(context, variant, tiling, false)](Commands& commands,
                                                                   const Operands& in) {
      product(commands, in, {in.weights, in.weights, in.weights});
    };
  }
  const Packer packer(context, tiled, tiling);
  variant.macros["OCTETS"] = packer.makes_octets();
  variant.options.constants.merge(Constants(packer.constants()));
  const Dispatcher product = dispatcher(context, variant, tiling, !tiled.half);
  if (tiled.constant_weights) {
    return [=](Commands& commands, const Operands& in) {
      product(commands, in, packer.parts_of(in.weights));
    };
  }
  ContextState::of(context).reserve_scratch(1, packer.bytes() / sizeof(float));
  return [=](Commands& commands, const Operands& in) {
    product(commands, in,
            packer.record(commands, in.weights, ContextState::of(context).scratch(1)));
  };
}

Recorder tiled_product(const Context& context, const Problem& problem, const Plan& plan) {
  const Device& device = context.device();
  const Tiling tiling(device.info(), problem, plan);
  Recorder product = tiles(context, problem, plan);
  if (!tiling.partial) return product;

  const bool vector = problem.n() % 4 == 0;
  Variant variant{"gemm/finish.comp",
                  {{"HALF", problem.half}, {"VECTOR", vector}},
                  {shape_constants(problem.shape)}};
  add_epilogue(device, problem, variant);
  variant.options.constants.emplace("SPLITS", plan.splits);
  const auto finish = make_kernel<FinishArgs>(context, variant);
  const Groups grid = each_output_grid(device, problem.shape.output(), problem.half, vector);
  ContextState::of(context).reserve_scratch(0, tiling.sums);
  return [=, count = tiling.sums](Commands& commands, const Operands& in) {
    const AnyBuffer sums = ContextState::of(context).scratch(0).slice(0, count);
    product(commands, {in.source, in.weights, in.bias, in.residual, sums});
    commands.dispatch(finish, grid, {sums, in.bias, in.residual, in.result});
  };
}

}  // namespace crosskern::kernels::detail
