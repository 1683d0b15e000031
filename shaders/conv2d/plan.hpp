// The ways to solve a Problem on a device. This needs no driver.
#pragma once

#include <crosskern/device_info.hpp>
#include <string>
#include <vector>

#include "conv2d/problem.hpp"

namespace crosskern::kernels::detail {

/// The constants of the same names in gemm/tiles.glsl.
struct Tile {
  std::uint32_t m = 0;
  std::uint32_t n = 0;
  std::uint32_t k = 0;
  std::uint32_t part_m = 0;
  std::uint32_t part_n = 0;
  std::uint32_t slices = 1;
  std::uint32_t stages = 2;
  std::uint32_t ahead = 0;  ///< This and the next are in cooperative/cooperative.comp.
  bool band = false;

  [[nodiscard]] bool is_packed() const { return ahead != 0; }
};

struct Plan {
  Algorithm algorithm = Algorithm::direct;
  Tile tile;  ///< Unused by Algorithm::direct.
  std::uint32_t splits = 1;
  double handicap = 1;  ///< From its ListedTile.

  /// The side of a Winograd patch's output, and otherwise 0.
  [[nodiscard]] std::uint32_t winograd_unit() const {
    return algorithm == Algorithm::winograd2 ? 2 : algorithm == Algorithm::winograd4 ? 4 : 0;
  }
};

/// Tells a problem's plans apart. Tuning files hold it.
std::string to_string(const Plan& plan);

/// Every plan that the problem's options and the device allow, the most promising first. Throws if
/// the algorithm that was asked for cannot do the work.
std::vector<Plan> plans_for(const DeviceInfo& device, const Problem& problem);

/// The product that the plan's tiles work on: the problem itself, or Winograd's grouped one.
Problem tiled_problem(const Problem& problem, const Plan& plan);

/// The cooperative matrices that our tiles can be made of, if the device has any.
std::optional<MatrixShape> matrix_shape(const DeviceInfo& device);
/// The size of the subgroups that hold them.
std::uint32_t matrix_lanes(const DeviceInfo& device);

}  // namespace crosskern::kernels::detail
