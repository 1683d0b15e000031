// The constants are least-squares fits to about 2,000 plans on an H100. Another GPU enters through
// its number of compute units: only the order of the estimates matters.
#include "conv2d/cost.hpp"

#include <algorithm>
#include <cmath>

#include "common/launch.hpp"

namespace crosskern::kernels::detail {
namespace {

// What one compute unit spends on a tile, in picoseconds, and how long it waits, in microseconds.
struct TileCosts {
  double multiply;  // For a multiply-add.
  double read;      // For an operand from shared memory.
  double load;      // For an operand into shared memory,
  double gather;    // and on top of that for an input that is not aligned.
  double write;     // For a sum.
  double step_latency;
  double group_latency;
};

constexpr TileCosts on_registers{2, 11, 27, 60, 97, 0.29, 1.2};
constexpr TileCosts on_matrices{0.18, 6.3, 31, 34, 72, 0.2, 0};

constexpr double first_dispatch = 2.8;
constexpr double finishing_dispatch = 2;
constexpr double transforming_dispatch = 0.75;
constexpr double resident_invocations = 512;
constexpr double invocations_to_fill_a_unit = 128;

template <class... Counts>
double product(Counts... counts) {
  return (static_cast<double>(counts) * ...);
}

double units_of(const DeviceInfo& device) {
  constexpr double a_middling_gpu = 32;
  if (device.software) return 1;
  return device.compute_units != 0 ? device.compute_units : a_middling_gpu;
}

// It slows down as the bytes outgrow the cache.
double moving(const DeviceInfo& device, double bytes) {
  const double bytes_a_unit = bytes / units_of(device);
  return bytes_a_unit / 36e3 * (1 + 0.65 * std::min(1.0, bytes_a_unit / 300e3));
}

double element_size(const Problem& problem) { return problem.half ? 2 : 4; }

double direct_cost(const DeviceInfo& device, const Problem& problem) {
  const std::size_t outputs = problem.shape.output().size();
  const double rate = units_of(device) * (problem.n() % 4 == 0 ? 45e3 : 20e3);
  const double bytes = product(element_size(problem), problem.shape.input.size() + outputs);
  return std::max(
      {product(outputs, problem.k()) / rate, moving(device, bytes), product(problem.k(), 0.05)});
}

// The busiest unit's time. Its groups hide each other's waiting, but not all of it.
double tile_cost(const DeviceInfo& device, const Problem& tiled, const Plan& plan) {
  const TileCosts& costs = plan.algorithm == Algorithm::cooperative ? on_matrices : on_registers;
  const Tile& tile = plan.tile;
  const bool gathers = tiled.shape.input.channels / tiled.shape.groups % chunk_size(plan) != 0;
  const double area = product(tile.m, tile.n);
  const double each_k =
      area * (costs.multiply + costs.read / tile.part_m + costs.read / tile.part_n) +
      (tile.m + tile.n) * costs.load + (gathers ? tile.m * costs.gather : 0);
  const std::uint64_t steps = step_count(tiled, plan);
  const double busy = 1e-6 * (product(steps, tile.k, each_k) + area * tile.slices * costs.write);
  const double waiting = product(steps, costs.step_latency) + costs.group_latency;

  const double threads = group_size(device, plan);
  const double groups = std::ceil(product(group_count(tiled, plan)) / units_of(device));
  const double fill = invocations_to_fill_a_unit / threads;
  const double resident = std::max(1.0, std::floor(resident_invocations / threads));
  return std::hypot(std::ceil(groups / fill) * fill * busy, std::ceil(groups / resident) * waiting);
}

}  // namespace

double estimated_cost(const DeviceInfo& device, const Problem& problem, const Plan& plan) {
  if (plan.algorithm == Algorithm::direct) return first_dispatch + direct_cost(device, problem);

  const Problem tiled = tiled_problem(problem, plan);
  const bool partial = is_partial(tiled, plan);
  const double size = element_size(problem);
  const double operands = product(size, tiled.shape.input.size() + tiled.shape.weight_count());
  const double output = product(size, problem.shape.output().size());
  const double sums = partial ? product(4, partial_count(tiled, plan)) : output;
  double cost =
      first_dispatch + std::hypot(tile_cost(device, tiled, plan), moving(device, operands + sums));
  if (partial) cost += finishing_dispatch + moving(device, sums + output);
  if (plan.winograd_unit() != 0) {
    cost += transforming_dispatch +
            moving(device, product(4, problem.shape.input.size() + tiled.shape.input.size()));
  }
  // A software driver only imitates matrix units.
  return plan.algorithm == Algorithm::cooperative && device.software ? 100 * cost : cost;
}

}  // namespace crosskern::kernels::detail
