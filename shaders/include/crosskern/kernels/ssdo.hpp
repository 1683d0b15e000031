#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/image.hpp>
#include <crosskern/kernels/context.hpp>
#include <memory>

namespace crosskern::kernels {

/// The acceleration masks for screen-space directional occlusion: two bits a pixel, which are clear
/// where no step in depth is near enough to shade it.
///
/// A pixel casts towards a neighbour whose depth is greater; the image's edge repeats. That marks
/// the pixel and the next three in that direction, and three to either side of those. Casts up and
/// down set a pixel's low bit, casts left and right its high bit.
///
/// Each rgba8 texel of the masks covers 4x4 pixels: a channel a row, the leftmost pixel lowest.
class SsdoMasks {
 public:
  explicit SsdoMasks(const Context& context);

  /// Depth is the first channel of a 2D image whose format is float or normalized.
  void record(Commands& commands, const Image& depth, const Image& masks) const;

  [[nodiscard]] static Extent mask_extent(Extent depth);

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
