// How a plan's tiles cover a product. The names are those of the shaders' constants.
#pragma once

#include "conv2d/plan.hpp"

namespace crosskern::kernels::detail {

struct Tiling {
  /// `tiled` is what tiled_problem() gives.
  Tiling(const DeviceInfo& device, const Problem& tiled, const Plan& plan);

  // gemm/tiles.glsl
  std::uint32_t threads = 0;
  std::uint32_t chunk = 4;
  bool a_chunks = false;
  bool refetches = false;
  enum Stashing : std::uint8_t { before_barrier, before_product, after_product, inside_product };
  Stashing stashes = before_barrier;
  bool tap_masks = false;   ///< In gemm/gather.glsl.
  bool unrolls = false;     ///< In common/unroll.glsl.
  bool transposes = false;  ///< In gemm/gemm.comp.
  std::uint64_t steps = 0;
  std::uint64_t tiles_m = 0;
  std::uint64_t tiles_n = 0;
  std::uint64_t groups = 0;  ///< Work groups in all.
  bool partial = false;      ///< The tiles write f32 sums for another pass to finish,
  std::uint64_t sums = 0;    ///< which would be so many.

  // gemm/runs.glsl
  std::uint32_t run_taps = 1;
  std::uint64_t tap_pitch = 0;
  std::uint64_t run_pitch = 0;

  // cooperative/band.glsl
  bool thin = false;
  bool covers_band =
      true;  ///< The invocations divide evenly over it, and 31 bits count its places.
  std::uint64_t band_w = 0;
  std::uint64_t band_h = 0;
  std::uint64_t plane_size = 0;

  // cooperative/cooperative.comp and packing.glsl
  std::uint32_t parts = 1;
  std::uint64_t step_runs = 1;
  std::uint64_t blocks = 0;
  std::uint64_t k_blocks = 0;
  std::uint64_t n_blocks = 0;
  std::uint32_t across = 0;
  bool may_write_octets = false;  ///< If the driver's matrices suit cooperative/octets.glsl.

  std::uint64_t a_numbers = 0;   ///< Those that a work group loads in a step.
  std::uint64_t most_loads = 0;  ///< An invocation's in a step, for either operand.
  std::uint64_t registers = 0;   ///< An invocation's for sums and operands, roughly.
  std::uint64_t shared_bytes = 0;

 private:
  [[nodiscard]] std::uint64_t loads_of(std::uint64_t numbers) const;
  void cover_with_band(const Problem& tiled, const Tile& tile);
  void order_matrix_steps(const Problem& tiled, const Tile& tile);
  void cut_into_matrices(const MatrixShape& matrix, const Problem& tiled, const Plan& plan);
};

/// The constants of gemm/runs.glsl, and of cooperative/shape.glsl.
Constants run_constants(const Tiling& tiling);
Constants matrix_constants(const DeviceInfo& device);

}  // namespace crosskern::kernels::detail
