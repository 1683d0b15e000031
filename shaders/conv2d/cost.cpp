// The constants are fits to about 1,100 plans on an H100 and an H200. Another GPU enters through
// its compute units, its shared memory and its registers: only the order of the estimates matters.
#include "conv2d/cost.hpp"

#include <algorithm>
#include <cmath>

#include "common/launch.hpp"
#include "conv2d/tiling.hpp"

namespace crosskern::kernels::detail {
namespace {

// What a compute unit spends on a tile, in picoseconds. Its work groups queue for this.
struct Throughput {
  double multiply;  // For a multiply-add.
  double read;      // For an operand of a part.
  double input;     // For an input on its way to shared memory, and on top of that
  double scatter;   // if it is not aligned,
  double window;    // if it has to be found in a window,
  double convert;   // and if it becomes f16.
  double weight;    // For a weight, and on top of that
  double stage;     // if it passes through shared memory to a matrix.
  double write;     // For a slice's sum.
};

// What one work group takes from start to end, which others on its unit can overlap.
struct Latency {
  double group;  // In microseconds, as are the next two.
  double step;
  double phase;
  double multiply;  // In picoseconds for each one of an invocation, as are the next two.
  double input;
  double write;
};

constexpr Throughput register_throughput{2.11, 6.07, 93.8, 35.4, 25.9, 0, 33.1, 0, 15.3};
constexpr Latency register_latency{0.599, 0.0138, 0, 493, 532, 52000};
constexpr Throughput matrix_throughput{0.192, 3.14, 12.2, 91.8, 3.51, 52.6, 19, 8.17, 37.4};
constexpr Latency matrix_latency{0.702, 0.134, 0.223, 21.2, 6710, 30700};

// In microseconds.
constexpr double first_dispatch = 2.5;
constexpr double further_dispatch = 2.1;
constexpr double transforming_dispatch = 0.503;
constexpr double dispatch_on_gl = 1.2;  // On top of each of those.

constexpr double registers_a_unit = 65536;
constexpr double registers_for_addresses = 40;

template <class... Counts>
double product(Counts... counts) {
  return (static_cast<double>(counts) * ...);
}

// AMD tells its count only to Vulkan, and the APIs should not differ in their plans for that.
double units_of(const DeviceInfo& device) {
  constexpr double a_middling_gpu = 32;
  if (device.software) return 1;
  return backend::is_nvidia(device) && device.compute_units != 0 ? device.compute_units
                                                                 : a_middling_gpu;
}

// It slows down as the bytes outgrow the cache.
double moving(const DeviceInfo& device, double bytes) {
  const double bytes_a_unit = bytes / units_of(device);
  return bytes_a_unit / 40e3 * (1 + 0.65 * std::min(1.0, bytes_a_unit / 300e3));
}

double element_size(const Problem& problem) { return problem.half ? 2 : 4; }

double direct_cost(const DeviceInfo& device, const Problem& problem) {
  const std::size_t outputs = problem.shape.output().size();
  const double rate = units_of(device) * (problem.n() % 4 == 0 ? 45e3 : 20e3);
  const double bytes = product(element_size(problem), problem.shape.input.size() + outputs);
  return std::max(
      {product(outputs, problem.k()) / rate, moving(device, bytes), product(problem.k(), 0.05)});
}

// NVIDIA's compiler spills by degrees. For the others, these are the most Tiling::registers at
// which Mesa's spill next to nothing, and a GPU that we do not know gets Intel's.
double spilling(const DeviceInfo& device, const Plan& plan, double registers) {
  const bool cooperative = plan.algorithm == Algorithm::cooperative;
  if (backend::is_nvidia(device))
    return 1 + (cooperative ? 0.01 : 0) * std::max(0.0, registers - 190);
  const double most = backend::is_amd(device) ? (cooperative ? 88 : 140) : (cooperative ? 44 : 60);
  return registers > most ? 10 * registers / most : 1;
}

// The busiest unit's time. Its groups hide each other's waiting, but not all of it.
double tile_cost(const DeviceInfo& device, const Problem& tiled, const Plan& plan,
                 const Tiling& tiling) {
  const Tile& tile = plan.tile;
  const bool cooperative = plan.algorithm == Algorithm::cooperative;
  const bool converts = cooperative && !tiled.half;
  const bool windows = tiled.shape.window.size[0] * tiled.shape.window.size[1] > 1 && !tile.band;
  const double k = product(tiling.steps, tiling.step_runs, tile.k);
  const double multiplies = product(tile.m, tile.n, k, 2 * tiling.parts - 1);
  const double reads =
      product(tile.m, tile.n, k, tiling.parts, 1.0 / tile.part_m + 1.0 / tile.part_n);
  const double inputs = product(tiling.steps, tiling.a_numbers);
  const double weights = product(k, tile.n, tiling.parts);
  const double sums = product(tile.m, tile.n, tile.slices);

  const Throughput& each = cooperative ? matrix_throughput : register_throughput;
  const double each_input = each.input + (tiling.a_chunks ? 0 : each.scatter) +
                            (windows ? each.window : 0) + (converts ? each.convert : 0);
  const double each_weight = each.weight + (tile.is_packed() ? 0 : each.stage);
  const double busy = 1e-6 * (multiplies * each.multiply + reads * each.read + inputs * each_input +
                              weights * each_weight + sums * each.write);

  const Latency& wait = cooperative ? matrix_latency : register_latency;
  const double phases = tile.is_packed() ? product(tiling.blocks) / tile.ahead : 1;
  const double in_a_row =
      multiplies * wait.multiply + inputs * wait.input * (converts ? 2 : 1) + sums * wait.write;
  const double lifetime = wait.group + product(tiling.steps, wait.step + phases * wait.phase) +
                          1e-6 * in_a_row / tiling.threads;

  // NVIDIA's graphics drivers give a whole unit no more shared memory than one group may have.
  const double registers = std::min(256.0, product(tiling.registers) + registers_for_addresses);
  const double resident =
      std::max(1.0, std::floor(std::min(device.limits.shared_memory / product(tiling.shared_bytes),
                                        registers_a_unit / tiling.threads / registers)));
  const double groups = std::ceil(product(tiling.groups) / units_of(device));
  return std::hypot(groups * busy, std::ceil(groups / resident) * lifetime) * plan.handicap *
         spilling(device, plan, product(tiling.registers));
}

}  // namespace

double estimated_cost(const DeviceInfo& device, const Problem& problem, const Plan& plan) {
  const double dispatch = device.backend == Backend::gl ? dispatch_on_gl : 0;
  double cost = first_dispatch + dispatch;
  if (plan.algorithm == Algorithm::direct) return cost + direct_cost(device, problem);

  const Problem tiled = tiled_problem(problem, plan);
  const Tiling tiling(device, tiled, plan);
  const double size = element_size(problem);
  const double plain_weights = product(size, tiled.shape.weight_count());
  const double weights =
      plan.tile.is_packed() ? product(2, tiling.parts, tiled.shape.weight_count()) : plain_weights;
  const double operands = product(size, tiled.shape.input.size()) + weights;
  const double output = product(size, problem.shape.output().size());
  const double sums = tiling.partial ? product(4, tiling.sums) : output;
  cost += std::hypot(tile_cost(device, tiled, plan, tiling), moving(device, operands + sums));
  if (tiling.partial) cost += further_dispatch + dispatch + moving(device, sums + output);
  if (plan.winograd_unit() != 0) {
    cost += transforming_dispatch + dispatch +
            moving(device, product(4, problem.shape.input.size() + tiled.shape.input.size()));
  }
  if (plan.tile.is_packed() && !problem.constant_weights) {
    const double passes = problem.half ? 1 : 2;
    cost += passes * further_dispatch + moving(device, passes * plain_weights + weights);
  }
  const bool imitated =
      plan.algorithm == Algorithm::cooperative && backend::imitates_matrices(device);
  return imitated ? 1000 * cost : cost;
}

}  // namespace crosskern::kernels::detail
