// Filters within one level of an image. The range holds every result from the coordinates' own
// ranges, snapped to as coarse a grid as Vulkan allows, and filtered at the precision of the
// format.
#pragma once

#include "backend_reference/operations/images.hpp"

namespace crosskern::reference {

/// In texels, and in levels. Vulkan's least subTexelPrecisionBits and mipmapPrecisionBits are 4.
inline constexpr double snapping = 1.0 / 16;

/// What one invocation asks of a sampler, whatever the level.
struct Request {
  Request(Machine& machine, const Op& operation, Lane invocation);

  [[nodiscard]] bool is_cube() const { return op.words[2] != 0; }
  /// How far a driver's filter may be off, where the largest texel has this size.
  [[nodiscard]] double filter_step(double size) const;

  Machine& m;
  const Op& op;
  Lane lane;
  Cell image;
  const Descriptor& descriptor;
  Sampler sampler;
  std::uint32_t dimensions;
  const Rules& rules;
  Doubt doubt;
  std::vector<Real> at;       ///< From 0 to 1 across the image, or across a cube's face.
  std::optional<Real> depth;  ///< For a depth test.
  std::int64_t slice = 0;
};

Texel filter(const Request& request, std::uint64_t level, Filter how);
/// One of the four texels of a gather.
Texel gather_texel(const Request& request, std::uint32_t index);
/// Widens `result` to hold `other` too.
void admit(const Request& request, Texel& result, const Texel& other);

}  // namespace crosskern::reference
