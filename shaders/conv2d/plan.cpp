#include "conv2d/plan.hpp"

#include <algorithm>
#include <array>

#include "common/launch.hpp"
#include "conv2d/cost.hpp"
#include "conv2d/tiles.hpp"
#include "conv2d/tiling.hpp"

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

std::string_view name(Precision precision) {
  switch (precision) {
    case Precision::exact: return "exact";
    case Precision::reduced: return "reduced";
    case Precision::split: return "split";
  }
  return "unknown";
}

std::vector<Algorithm> all_algorithms() {
  return {Algorithm::automatic,   Algorithm::direct,    Algorithm::tiled,
          Algorithm::cooperative, Algorithm::winograd2, Algorithm::winograd4};
}

namespace detail {
namespace {

constexpr std::array split_counts =
    std::to_array<std::uint32_t>({1, 2, 3, 4, 5, 6, 8, 9, 12, 16, 18, 24, 32, 64, 128, 512, 4096});

// Where a driver does not unroll a step, each number of k costs it up to 32 iterations.
constexpr std::uint64_t longest_capped_sum = capped_iterations / 32;

// Software drivers expand each matrix product into scalar code, which takes long to compile.
// This counts the products of a step.
constexpr std::uint32_t largest_software_step = 32;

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

// The tile of the list as this problem takes it, if its sides and its way of loading suit it.
std::optional<Tile> adapt(const MatrixShape& matrix, const Problem& problem, Tile tile) {
  const auto& [input, out_channels, window, groups] = problem.shape;
  const std::uint32_t taps = window.size[0] * window.size[1];
  const bool thin = tile.k == 0;
  if (thin) {
    constexpr std::uint32_t longest_line = 16;
    if (input.channels > 4 || groups != 1 || window.stride[1] % 2 != 0 || window.dilation[1] != 1 ||
        window.size[1] > longest_line) {
      return std::nullopt;
    }
    tile.k = static_cast<std::uint32_t>(round_up(4 * window.size[1], matrix.k));
  } else if (tile.band && (taps == 1 || input.channels / groups % tile.k != 0)) {
    return std::nullopt;
  }
  if (tile.part_m % matrix.m != 0 || tile.part_n % matrix.n != 0 ||
      tile.k % (tile.slices * matrix.k) != 0 || (!problem.half && !tile.is_packed())) {
    return std::nullopt;
  }
  const std::uint64_t runs = thin ? window.size[0] : tile.band ? taps : 1;
  const std::uint64_t blocks = runs * (tile.k / tile.slices / matrix.k);
  while (tile.ahead > 1 && blocks % tile.ahead != 0) --tile.ahead;
  return tile;
}

bool fits_matrices(const DeviceInfo& device, const Problem& problem, const Tile& tile,
                   const Tiling& tiling) {
  constexpr std::uint32_t scaled_buffers = 8;  // With those of doubts.glsl, and one for the checks.
  constexpr std::uint64_t longest_step = 1024;
  constexpr std::uint32_t longest_phase = 64;  // The terms that a split product adds on its units.
  const MatrixShape matrix = matrix_shape(device).value();
  const std::uint64_t products =
      tiling.blocks * (tile.part_m / matrix.m) * (tile.part_n / matrix.n) * (2 * tiling.parts - 1);
  // Lanes may hold each weight several times: four times in subgroups of 64 on AMD.
  const std::uint64_t packed_words = problem.shape.groups * tiling.k_blocks * tiling.n_blocks *
                                     tiling.parts * matrix.k * matrix.n * 2;
  return products <= (device.software ? largest_software_step : longest_step) &&
         tile.slices * matrix_lanes(device) % (tile.part_n / 4) == 0 &&
         (tiling.parts == 1 || tile.ahead * matrix.k <= longest_phase) &&
         (problem.half || device.limits.storage_buffers >= scaled_buffers) &&
         (!tile.is_packed() || fits_scratch(device, packed_words)) && tiling.covers_band;
}

// An invocation's, for one operand in one step. Each holds registers until it has arrived.
constexpr std::uint64_t most_loads = 20;

bool fits(const DeviceInfo& device, const Problem& tiled, const Plan& plan) {
  const Tiling tiling(device, tiled, plan);
  return tiling.threads <= largest_group(device) &&
         tiling.shared_bytes <= device.limits.shared_memory && tiling.most_loads <= most_loads &&
         (!caps_loops(device) || tiling.steps * plan.tile.k <= longest_capped_sum) &&
         (!tiling.partial || fits_scratch(device, tiling.sums)) &&
         (plan.algorithm != Algorithm::cooperative ||
          fits_matrices(device, tiled, plan.tile, tiling));
}

void add_tiled_plans(const DeviceInfo& device, const Problem& problem, Algorithm algorithm,
                     std::vector<Plan>& plans) {
  const Problem tiled = tiled_problem(problem, {algorithm});
  const bool cooperative = algorithm == Algorithm::cooperative;
  const bool second = cooperative ? !problem.half : device.backend == Backend::gl;
  for (const auto& [listed, handicaps] : cooperative ? matrix_tiles() : register_tiles()) {
    const double handicap = backend::is_nvidia(device) ? handicaps[second ? 1 : 0] : 1;
    const auto tile = cooperative ? adapt(*matrix_shape(device), problem, listed) : listed;
    if (!tile) continue;
    const std::uint64_t steps = Tiling(device, tiled, {algorithm, *tile}).steps;
    for (const std::uint32_t splits : split_counts) {
      const bool idle_split = divide_up(steps, splits) * (splits - 1) >= steps;
      if (idle_split || (tile->band && steps % splits != 0)) continue;
      if (const Plan plan{algorithm, *tile, splits, handicap}; fits(device, tiled, plan))
        plans.push_back(plan);
    }
  }
}

bool may_use_matrices(const Problem& problem) {
  return problem.half || problem.options.precision != Precision::exact;
}

void add_plans(const DeviceInfo& device, const Problem& problem, Algorithm algorithm,
               std::vector<Plan>& plans) {
  if (algorithm == Algorithm::direct) {
    if (!caps_loops(device) || 4 * problem.k() <= capped_iterations) plans.push_back({algorithm});
  } else if (algorithm == Algorithm::tiled ||
             (algorithm == Algorithm::cooperative
                  ? may_use_matrices(problem) && matrix_shape(device)
                  : suits_winograd(problem) && fits_winograd(device, problem, {algorithm}))) {
    add_tiled_plans(device, problem, algorithm, plans);
  }
}

[[noreturn]] void refuse(const DeviceInfo& device, const Problem& problem) {
  const Algorithm wanted = problem.options.algorithm;
  require(Plan{wanted}.winograd_unit() == 0 || suits_winograd(problem),
          "{} needs float, a 3x3 window, one group, and stride and dilation 1", name(wanted));
  require(wanted != Algorithm::cooperative || may_use_matrices(problem),
          "the {} algorithm needs Half, or a precision that is not exact", name(wanted));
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
  return fmt::format(
      "{} tile={}x{}x{} part={}x{} slices={} stages={} splits={}{}{}", name(plan.algorithm), tile.m,
      tile.n, tile.k, tile.part_m, tile.part_n, tile.slices, tile.stages, plan.splits,
      tile.is_packed() ? fmt::format(" ahead={}", tile.ahead) : "", tile.band ? " band" : "");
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

// Where a driver offers several, matrix units are built for the least.
std::uint32_t matrix_lanes(const DeviceInfo& device) {
  return device.features.contains(Feature::subgroup_size_control) ? device.min_subgroup_size
                                                                  : device.subgroup_size;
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
