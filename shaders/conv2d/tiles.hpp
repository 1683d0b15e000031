// The tiles that plans are made of.
#pragma once

#include <array>
#include <span>

#include "conv2d/plan.hpp"

namespace crosskern::kernels::detail {

struct ListedTile {
  Tile tile;
  /// Its measured time on NVIDIA over what cost.cpp would make of it. For register tiles that is
  /// on Vulkan and on OpenGL, and for matrix tiles with f16 and with f32 tensors.
  std::array<double, 2> handicaps{1, 1};
};

/// For gemm/gemm.comp.
std::span<const ListedTile> register_tiles();

/// For cooperative/cooperative.comp. `ahead` is the most that a tile's registers allow, and a band
/// with a `k` of 0 is a thin one, whose step is a line of the window.
std::span<const ListedTile> matrix_tiles();

}  // namespace crosskern::kernels::detail
