#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/image.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/conv2d.hpp>
#include <limits>
#include <memory>
#include <span>
#include <vector>

namespace crosskern::kernels {

/// A tensor as an rgba16f 3D image has `layers = ceil(channels / 4)` slices for each image of the
/// batch. Texel `(x, y, image * layers + layer)` holds four channels, from `4 * layer` on.
Extent packed_extent(const TensorShape& shape);
/// Between a channels-last tensor and such an image's stored values.
std::vector<Half> pack_channels(const TensorShape& shape, std::span<const float> tensor);
std::vector<float> unpack_channels(const TensorShape& shape, std::span<const Half> texels);

struct ImageConv2dOptions {
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
};

/// Conv2d with one group, on channel-packed images. Weights and sums stay f32.
class ImageConv2d {
 public:
  ImageConv2d(const Context& context, const Conv2dShape& shape, std::span<const float> weights,
              std::span<const float> bias = {}, const ImageConv2dOptions& options = {});

  /// Channels that only fill up a texel are ignored in `input`, and set to zero in `output`.
  void record(Commands& commands, const Image& input, const Image& output) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
