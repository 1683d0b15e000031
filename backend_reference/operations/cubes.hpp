// The geometry of a cube map, as in Vulkan's "Cube Map Face Selection".
#pragma once

#include "backend_reference/operations/images.hpp"

namespace crosskern::reference {

struct FacePoint {
  std::int64_t face = 0;
  std::vector<Real> at;  ///< From 0 to 1 across the face.
  bool is_sure = true;   ///< False if a driver may choose another face.
};

FacePoint project_on_cube(const std::vector<Real>& direction, const Rules& rules);

/// Moves a texel that lies just past an edge of its face to the face beyond. False for one past a
/// corner, which stays. The position's last number is the slice.
bool cross_cube_edge(Position& position, std::int64_t side);

}  // namespace crosskern::reference
