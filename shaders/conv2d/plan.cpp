#include "conv2d/plan.hpp"

#include <algorithm>
#include <array>

#include "common/launch.hpp"
#include "conv2d/cost.hpp"
#include "conv2d/solver.hpp"

namespace crosskern::kernels {

std::string_view name(Algorithm algorithm) {
  switch (algorithm) {
    case Algorithm::automatic: return "automatic";
    case Algorithm::direct: return "direct";
    case Algorithm::tiled: return "tiled";
    case Algorithm::cooperative: return "cooperative";
    case Algorithm::winograd2: return "winograd2";
    case Algorithm::winograd4: return "winograd4";
  }
  return "unknown";
}

std::vector<Algorithm> all_algorithms() {
  return {Algorithm::automatic,   Algorithm::direct,    Algorithm::tiled,
          Algorithm::cooperative, Algorithm::winograd2, Algorithm::winograd4};
}

namespace detail {
namespace {

// Sides of 48, 96 and 192 are there because the tiles' count should fill whole rounds of the
// device.
constexpr std::array register_tiles = std::to_array<Tile>({
    {128, 128, 16, 8, 8, 1, 2},
    {128, 64, 8, 8, 8, 1, 2},
    {96, 64, 8, 6, 8, 1, 2},
    {64, 128, 8, 8, 8, 1, 2},
    {64, 64, 8, 8, 8, 1, 2},
    {64, 64, 16, 8, 4, 1, 2},
    {64, 64, 32, 8, 4, 2, 2},
    {48, 128, 16, 6, 8, 1, 2},
    {32, 64, 32, 8, 4, 4, 2},
    {32, 32, 64, 4, 4, 4, 2},
    {32, 32, 32, 4, 4, 2, 2},
    {16, 32, 64, 4, 4, 8, 2},
    {16, 64, 64, 4, 4, 4, 2},
    {128, 32, 16, 8, 4, 1, 2},
    {128, 16, 16, 4, 4, 1, 2},
    {4, 32, 128, 4, 4, 32, 1},
});

constexpr std::array matrix_tiles = std::to_array<Tile>({
    {192, 128, 64, 48, 64, 1, 1},
    {128, 128, 64, 32, 64, 1, 1},
    {96, 128, 64, 48, 64, 2, 1},
    {48, 128, 128, 48, 64, 4, 1},
    {256, 64, 64, 32, 32, 1, 1},
    {128, 64, 32, 32, 64, 1, 1},
    {128, 64, 64, 32, 32, 1, 1},
    {64, 256, 64, 32, 64, 1, 1},
    {64, 128, 64, 32, 32, 1, 1},
    {64, 64, 64, 32, 32, 1, 1},
    {64, 64, 128, 32, 32, 2, 1},
    {32, 64, 128, 32, 32, 4, 1},
    {32, 32, 128, 32, 32, 4, 1},
    {16, 32, 256, 16, 32, 8, 1},
    {16, 16, 512, 16, 16, 8, 1},
    {64, 32, 32, 16, 32, 1, 2},
    {32, 32, 32, 16, 16, 2, 2},
    {48, 16, 16, 16, 16, 1, 1},
});

constexpr std::array split_counts =
    std::to_array<std::uint32_t>({1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 18, 24, 32, 64, 128, 512, 4096});

// Where a driver does not unroll a step, each number of k costs it up to 32 iterations.
constexpr std::uint64_t longest_capped_sum = capped_iterations / 32;

// Software drivers expand each matrix product into scalar code, which takes long to compile.
constexpr std::uint32_t largest_software_step = 4096;

std::uint32_t row_quads(const Tile& tile) { return tile.k / 4; }

bool suits_winograd(const Problem& problem) {
  const Window& window = problem.shape.window;
  constexpr std::array<std::uint32_t, 2> ones{1, 1};
  return !problem.half && problem.shape.groups == 1 && window.size[0] == 3 && window.size[1] == 3 &&
         window.stride == ones && window.dilation == ones;
}

bool fits_scratch(const DeviceInfo& device, std::uint64_t floats) {
  return floats <= max_count && floats * sizeof(float) <= device.limits.storage_range;
}

bool fits_winograd(const DeviceInfo& device, const Problem& problem, const Plan& plan) {
  constexpr std::uint32_t bound_buffers = 7;  // Those of output.comp, and one for the checks.
  if (device.limits.storage_buffers < bound_buffers) return false;
  const Conv2dShape shape = tiled_problem(problem, plan).shape;
  const std::uint64_t channels = std::max(shape.input.channels, shape.out_channels);
  return fits_scratch(device, shape.input.height * channels) &&
         fits_scratch(device,
                      std::uint64_t{problem.shape.input.channels} * (shape.out_channels + 1ULL));
}

void add_tiled_plans(const DeviceInfo& device, const Problem& problem, Algorithm algorithm,
                     std::vector<Plan>& plans) {
  const Problem tiled = tiled_problem(problem, {algorithm});
  const bool cooperative = algorithm == Algorithm::cooperative;
  for (const Tile& tile : cooperative ? std::span<const Tile>(matrix_tiles) : register_tiles) {
    const std::uint32_t threads = group_size(device, {algorithm, tile});
    const std::uint32_t chunk = chunk_size({algorithm});
    if (threads > std::min(device.limits.group_invocations, device.limits.group_size[0]) ||
        threads % (tile.k / chunk) != 0 || threads % (tile.n / chunk) != 0 ||
        shared_bytes(device, {algorithm, tile}) > device.limits.shared_memory) {
      continue;
    }
    const std::uint32_t unrolled = tile.part_m * tile.part_n * tile.k / tile.slices;
    if (cooperative && device.software && unrolled > largest_software_step) continue;
    for (const std::uint32_t splits : split_counts) {
      const Plan plan{algorithm, tile, splits};
      const std::uint64_t steps = step_count(tiled, plan);
      const bool idle_split = steps * (splits - 1) >= step_count(tiled, {algorithm, tile});
      if (idle_split || (caps_loops(device) && steps * tile.k > longest_capped_sum)) continue;
      if (is_partial(tiled, plan) && !fits_scratch(device, partial_count(tiled, plan))) continue;
      plans.push_back(plan);
    }
  }
}

void add_plans(const DeviceInfo& device, const Problem& problem, Algorithm algorithm,
               std::vector<Plan>& plans) {
  if (algorithm == Algorithm::direct) {
    if (!caps_loops(device) || 4 * problem.k() <= capped_iterations) plans.push_back({algorithm});
  } else if (algorithm == Algorithm::tiled ||
             (algorithm == Algorithm::cooperative
                  ? problem.half && matrix_shape(device)
                  : suits_winograd(problem) && fits_winograd(device, problem, {algorithm}))) {
    add_tiled_plans(device, problem, algorithm, plans);
  }
}

[[noreturn]] void refuse(const DeviceInfo& device, const Problem& problem) {
  const Algorithm wanted = problem.options.algorithm;
  require(Plan{wanted}.winograd_unit() == 0 || suits_winograd(problem),
          "{} needs float, a 3x3 window, one group, and stride and dilation 1", name(wanted));
  require(wanted != Algorithm::cooperative || problem.half, "the {} algorithm needs Half",
          name(wanted));
  if (wanted == Algorithm::cooperative && !matrix_shape(device)) {
    fail(Errc::unsupported, "the {} algorithm needs {} with sides of 8 or 16, which {} lacks",
         name(wanted), name(Feature::cooperative_matrix), device.name);
  }
  fail(Errc::limit_exceeded, "no {} plan for a {}x{}x{} product fits the limits of {}",
       name(wanted), problem.m(), problem.n(), problem.k(), device.name);
}

}  // namespace

std::string to_string(const Plan& plan) {
  if (plan.algorithm == Algorithm::direct) return std::string(name(plan.algorithm));
  const Tile& tile = plan.tile;
  return fmt::format("{} tile={}x{}x{} part={}x{} slices={} stages={} splits={}",
                     name(plan.algorithm), tile.m, tile.n, tile.k, tile.part_m, tile.part_n,
                     tile.slices, tile.stages, plan.splits);
}

std::vector<Plan> plans_for(const DeviceInfo& device, const Problem& problem) {
  std::vector<Plan> plans;
  const Algorithm wanted = problem.options.algorithm;
  for (const Algorithm algorithm : all_algorithms()) {
    if (algorithm != Algorithm::automatic &&
        (wanted == Algorithm::automatic || wanted == algorithm)) {
      add_plans(device, problem, algorithm, plans);
    }
  }
  if (plans.empty()) refuse(device, problem);

  std::multimap<double, Plan> by_cost;
  for (const Plan& plan : plans) by_cost.emplace(estimated_cost(device, problem, plan), plan);
  plans.clear();
  for (const auto& [cost, plan] : by_cost) plans.push_back(plan);
  return plans;
}

Problem tiled_problem(const Problem& problem, const Plan& plan) {
  const std::uint32_t unit = plan.winograd_unit();
  if (unit == 0) return problem;
  const TensorShape output = problem.shape.output();
  const std::uint32_t points = (unit + 2) * (unit + 2);
  const auto saturate = [](std::uint64_t count) {
    return static_cast<std::uint32_t>(std::min(count, max_count + 1));
  };
  const std::uint64_t patches =
      output.batch * divide_up(output.height, unit) * divide_up(output.width, unit);
  return {{.input = {1, saturate(patches), 1,
                     saturate(std::uint64_t{points} * problem.shape.input.channels)},
           .out_channels = saturate(std::uint64_t{points} * output.channels),
           .groups = points}};
}

std::uint32_t chunk_size(const Plan& plan) {
  return plan.algorithm == Algorithm::cooperative ? 8 : 4;
}

// Channels that fill no whole chunks waste less if a run is a whole row of the window.
std::uint32_t run_taps(const Problem& tiled, const Plan& plan) {
  const auto& [input, out_channels, window, groups] = tiled.shape;
  const bool rows_are_runs =
      groups == 1 && window.dilation[1] == 1 &&
      (input.width + std::uint64_t{2} * window.padding[1]) * input.channels <= max_count;
  return rows_are_runs && input.channels % chunk_size(plan) != 0 ? window.size[1] : 1;
}

std::uint64_t step_count(const Problem& tiled, const Plan& plan) {
  const std::uint64_t run =
      std::uint64_t{run_taps(tiled, plan)} * (tiled.shape.input.channels / tiled.shape.groups);
  return divide_up(tiled.k() / run * round_up(run, chunk_size(plan)),
                   std::uint64_t{plan.splits} * plan.tile.k);
}

std::uint32_t group_size(const DeviceInfo& device, const Plan& plan) {
  const Tile& tile = plan.tile;
  const std::uint32_t parts = tile.m / tile.part_m * (tile.n / tile.part_n) * tile.slices;
  return plan.algorithm == Algorithm::cooperative ? parts * device.subgroup_size : parts;
}

std::uint64_t group_count(const Problem& tiled, const Plan& plan) {
  return divide_up(tiled.m(), plan.tile.m) * divide_up(tiled.n(), plan.tile.n) *
         tiled.shape.groups * plan.splits;
}

// These follow the arrays in gemm.comp and cooperative.comp.
std::uint32_t shared_bytes(const DeviceInfo& device, const Plan& plan) {
  constexpr std::uint32_t vector_bytes = 16;
  const Tile& tile = plan.tile;
  if (plan.algorithm == Algorithm::cooperative) {
    const std::uint32_t stage = tile.m * (tile.k / 8 + 1) + tile.k * (tile.n / 8 + 1);
    const std::uint32_t strip_rows = tile.m / tile.part_m * matrix_shape(device).value().m;
    return vector_bytes *
           std::max(tile.stages * stage, tile.slices * strip_rows * (tile.n / 4 + 2));
  }
  const std::uint32_t stage =
      row_quads(tile) * (tile.m + std::max(1U, 8 / row_quads(tile)) + tile.n);
  const std::uint32_t sums = tile.slices > 1 ? tile.slices * tile.m * tile.n / 4 : 0;
  return vector_bytes * std::max(tile.stages * stage, sums);
}

bool is_partial(const Problem& tiled, const Plan& plan) {
  return plan.winograd_unit() != 0 || plan.splits > 1 || tiled.n() % 4 != 0;
}

std::uint64_t partial_count(const Problem& tiled, const Plan& plan) {
  return plan.splits * tiled.m() * tiled.shape.groups * round_up(tiled.n(), 4);
}

std::optional<MatrixShape> matrix_shape(const DeviceInfo& device) {
  std::optional<MatrixShape> best;
  const bool known_subgroups = device.features.contains(Feature::subgroup_size_control) ||
                               device.min_subgroup_size == device.max_subgroup_size;
  if (!device.features.contains(Feature::cooperative_matrix) || !known_subgroups) return best;
  const auto volume = [](const MatrixShape& shape) { return shape.m * shape.n * shape.k; };
  const auto usable = [](std::uint32_t side) { return side == 8 || side == 16; };
  for (const MatrixShape& shape : device.matrix_shapes) {
    if (!usable(shape.m) || !usable(shape.n) || !usable(shape.k)) continue;
    if (!best || volume(shape) > volume(*best)) best = shape;
  }
  return best;
}

}  // namespace detail
}  // namespace crosskern::kernels
