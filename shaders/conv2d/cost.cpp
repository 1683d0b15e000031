#include "conv2d/cost.hpp"

#include <algorithm>
#include <cmath>

#include "common/launch.hpp"

namespace crosskern::kernels::detail {

double estimated_cost(const DeviceInfo& device, const Problem& problem, const Plan& plan) {
  const double units = device.compute_units != 0 ? device.compute_units : device.software ? 1 : 32;
  const double bandwidth = units * 20e3;
  const double moved =
      (problem.half ? 2.0 : 4.0) *
      static_cast<double>(problem.shape.input.size() + problem.shape.output().size());
  if (plan.algorithm == Algorithm::direct) {
    const auto k = static_cast<double>(problem.k());
    const double work = static_cast<double>(problem.shape.output().size()) * k;
    return 3 + std::max({work / (units * 20e3), moved / bandwidth, k * 0.05});
  }
  const Problem tiled = tiled_problem(problem, plan);
  const Tile& tile = plan.tile;
  const bool cooperative = plan.algorithm == Algorithm::cooperative;
  const double rounds = std::ceil(static_cast<double>(group_count(tiled, plan)) / units);
  const auto steps = static_cast<double>(divide_up(tiled.k(), std::uint64_t{plan.splits} * tile.k));
  const double area = tile.m * tile.n;
  const double reuse = (cooperative ? 24.0 : 2.0) * (1.0 / tile.part_m + 1.0 / tile.part_n);
  const double step = tile.k * (area * (0.7 + reuse) / (cooperative ? 2000e3 : 220e3) +
                                (tile.m + tile.n) / (cooperative ? 40e3 : 20e3));
  double cost =
      3 + steps * std::max(rounds * step, step + 0.3) + rounds * area * tile.slices / 20e3;
  if (is_partial(tiled, plan)) {
    cost += 3 + 4.0 * static_cast<double>(partial_count(tiled, plan)) / bandwidth;
  }
  if (plan.winograd_unit() != 0) {
    cost += 3 + (moved +
                 4.0 * static_cast<double>(tiled.shape.input.size() + tiled.shape.weight_count())) /
                    bandwidth;
  }
  return cooperative && device.software ? 100 * cost : cost;
}

}  // namespace crosskern::kernels::detail
