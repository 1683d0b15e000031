#include "conv2d/tiling.hpp"

#include <algorithm>

#include "common/launch.hpp"

namespace crosskern::kernels::detail {
namespace {

constexpr std::uint64_t vector_bytes = 16;

// It follows the array in gemm.comp.
std::uint64_t shared_for_registers(const Tile& tile) {
  const std::uint32_t quads = tile.k / 4;
  const std::uint32_t stage = quads * (tile.m + std::max(1U, 8 / quads) + tile.n);
  const std::uint32_t sums = tile.slices > 1 ? tile.slices * tile.m * tile.n / 4 : 0;
  return vector_bytes * std::max(tile.stages * stage, sums);
}

}  // namespace

Tiling::Tiling(const DeviceInfo& device, const Problem& tiled, const Plan& plan) {
  const auto& [input, out_channels, window, group_count] = tiled.shape;
  const Tile& tile = plan.tile;
  const bool cooperative = plan.algorithm == Algorithm::cooperative;
  const std::uint32_t channels = input.channels / group_count;
  threads = tile.m / tile.part_m * (tile.n / tile.part_n) * tile.slices *
            (cooperative ? matrix_lanes(device) : 1);
  thin = tile.band && channels <= 4;
  chunk = cooperative && tiled.half && !thin ? 8 : 4;
  a_chunks = channels % chunk == 0;

  // Channels that fill no whole chunks waste less if a run is a whole row of the window.
  const bool rows_are_runs =
      group_count == 1 && window.dilation[1] == 1 &&
      (input.width + std::uint64_t{2} * window.padding[1]) * input.channels <= max_count;
  run_taps = thin || (rows_are_runs && !a_chunks) ? window.size[1] : 1;
  tap_pitch = thin ? chunk : channels;
  run_pitch = round_up(run_taps * tap_pitch, thin ? tile.k : chunk);
  const std::uint64_t runs = tiled.k() / channels / run_taps;
  step_runs = tile.band ? runs : 1;
  steps = divide_up(runs / step_runs * run_pitch, std::uint64_t{plan.splits} * tile.k);

  tiles_m = divide_up(tiled.m(), tile.m);
  tiles_n = divide_up(tiled.n(), tile.n);
  a_numbers = std::uint64_t{tile.m} * tile.k;
  if (tile.band) cover_with_band(tiled, tile);
  most_loads = loads_of(std::max<std::uint64_t>(a_numbers, tile.is_packed() ? 0 : tile.k * tile.n));
  groups = tiles_m * tiles_n * group_count * plan.splits;
  partial = plan.winograd_unit() != 0 || plan.splits > 1 || tiled.n() % 4 != 0;
  sums = plan.splits * tiled.m() * group_count * round_up(tiled.n(), 4);

  if (cooperative) {
    cut_into_matrices(matrix_shape(device).value(), tiled, plan);
    order_matrix_steps(tiled, tile);
  } else {
    shared_bytes = shared_for_registers(tile);
    registers = tile.part_m * tile.part_n + 4 * tile.part_n +
                4 * (loads_of(a_numbers) + loads_of(tile.k * tile.n));
    // On NVIDIA, a branch around the loads costs OpenGL up to a fifth, and gains a few percent on
    // Vulkan. The largest parts gain as much from stashing late, and on OpenGL from unrolling.
    // There, only an unrolled product without windows gains from transposing.
    const bool gl = device.backend == Backend::gl;
    const bool is_largest = tile.part_m == 16;
    refetches = gl || !a_chunks;
    unrolls = gl && is_largest;
    transposes = a_chunks && tile.slices == 1 && tile.part_m % 4 == 0 &&
                 (!gl || (unrolls && window.size[0] * window.size[1] == 1));
    if (is_largest && tile.stages == 2 && steps > 1) stashes = after_product;
  }
}

std::uint64_t Tiling::loads_of(std::uint64_t numbers) const {
  return divide_up(numbers, std::uint64_t{threads} * chunk);
}

void Tiling::cover_with_band(const Problem& tiled, const Tile& tile) {
  const auto& [input, out_channels, window, group_count] = tiled.shape;
  const TensorShape output = tiled.shape.output();
  const auto side = [&](std::size_t axis, std::uint64_t inputs, std::uint64_t outputs) {
    return std::max(
        divide_up(inputs + tiled.shape.window.padding[axis], tiled.shape.window.stride[axis]),
        outputs);
  };
  const auto reach = [&](std::size_t axis) {
    const Window& of = tiled.shape.window;
    return std::uint64_t{of.size[axis] - 1} * of.dilation[axis] / of.stride[axis];
  };
  band_h = side(0, input.height, output.height);
  band_w = side(1, input.width, output.width);
  const std::uint64_t lines = (input.batch - 1) * band_h + output.height - 1;
  tiles_m = divide_up(lines * band_w + output.width, tile.m);

  const std::uint64_t last_row = tile.m - 1 + reach(0) * band_w;
  plane_size = thin ? last_row * window.stride[1] + tile.k / chunk : last_row + reach(1) + 1;
  // A single step loads whole passes, since a driver may put off a load that not all need.
  const std::uint64_t pixel_chunks = std::uint64_t{window.stride[0]} *
                                     (thin ? 1 : std::uint64_t{window.stride[1]} * tile.k / chunk);
  const std::uint64_t pass = threads / pixel_chunks;
  covers_band = threads % pixel_chunks == 0 &&
                band_w * window.stride[1] <= max_count / band_h / (input.batch + 1ULL) &&
                plane_size <= max_count;
  if (steps == 1 && pass > 1) plane_size = round_up(plane_size, pass);
  a_numbers = plane_size * window.stride[0] * (thin ? chunk : window.stride[1] * tile.k);
}

// Each choice is what gained on NVIDIA. Stashing early does where the numbers have to be split, and
// where one group fills a compute unit, so that no other works while it waits at its barrier.
void Tiling::order_matrix_steps(const Problem& tiled, const Tile& tile) {
  const Window& window = tiled.shape.window;
  constexpr std::uint64_t mask_bits = 32;
  tap_masks = a_chunks && !tile.band && (window.padding[0] > 0 || window.padding[1] > 0) &&
              std::uint64_t{window.size[0]} * window.size[1] <= mask_bits;
  refetches = tile.band || (tap_masks && tiled.half && tile.slices == 1);
  if (tile.stages == 1 || steps == 1) return;
  if (parts == 2) {
    stashes = before_product;
  } else if (tile.m * tile.n >= 128 * 256) {
    stashes = inside_product;
  }
}

// The shared memory follows the arrays in cooperative.comp.
void Tiling::cut_into_matrices(const MatrixShape& matrix, const Problem& tiled, const Plan& plan) {
  const Tile& tile = plan.tile;
  parts = tiled.options.precision == Precision::split ? 2 : 1;
  blocks = step_runs * (tile.k / tile.slices / matrix.k);
  k_blocks = step_runs * steps * plan.splits * (tile.k / matrix.k);
  n_blocks = tiles_n * (tile.n / matrix.n);
  across = tile.part_n / matrix.n;
  may_write_octets = tiled.half && tile.slices == 1 && !partial && tiled.n() % 8 == 0;

  const std::uint64_t a_bytes = 2 * a_numbers + (thin ? 0 : vector_bytes * a_numbers / tile.k);
  const std::uint64_t b_bytes = tile.is_packed() ? 0 : tile.k * (2 * tile.n + vector_bytes);
  const std::uint64_t strip_bytes = matrix.m * (tile.part_n / 4 + 2) * vector_bytes;
  const std::uint64_t subgroups = tile.m / tile.part_m * (tile.n / tile.part_n) * tile.slices;
  const std::uint64_t lanes = threads / subgroups;
  const std::uint64_t for_weights =
      tile.is_packed() ? parts * parts * tile.ahead * tile.part_n * matrix.k / 2 / lanes
                       : 4 * loads_of(tile.k * tile.n);
  const std::uint64_t for_strips = parts == 2 ? 3 * matrix.m * tile.part_n / lanes : 0;
  registers =
      tile.part_m * tile.part_n / lanes + for_weights + for_strips + 4 * loads_of(a_numbers);
  const std::uint64_t stages = (steps > 1 ? tile.stages : 1) * (parts * a_bytes + b_bytes);
  const std::uint64_t strips = subgroups * strip_bytes;
  shared_bytes = std::max(stages, strips) + (thin ? 2 * matrix.m * matrix.k : 0) +
                 (tile.band ? 4 * tile.m : 0) + (tiled.half ? 0 : vector_bytes);
}

Constants run_constants(const Tiling& tiling) {
  return {{"TAP_PITCH", tiling.tap_pitch},
          {"RUN_PITCH", tiling.run_pitch},
          {"RUN_TAPS", tiling.run_taps}};
}

Constants matrix_constants(const DeviceInfo& device) {
  const MatrixShape matrix = matrix_shape(device).value();
  return {{"MATRIX_M", matrix.m},
          {"MATRIX_N", matrix.n},
          {"MATRIX_K", matrix.k},
          {"LANES", matrix_lanes(device)}};
}

}  // namespace crosskern::kernels::detail
