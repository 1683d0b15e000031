// A ResNet built from the kernel library, with the tensor names that timm and torchvision use.
#pragma once

#include <crosskern/kernels.hpp>
#include <functional>
#include <span>
#include <vector>

#include "examples/photo/photo.hpp"
#include "safetensors.hpp"

namespace examples {

inline constexpr std::uint32_t image_side = 224;

struct Network {
  /// `[batch][224][224][3]`, normalized.
  crosskern::Buffer<float> input;
  /// Appends one pass from `input` to the logits.
  std::function<void(crosskern::Commands&)> record;
  /// `[batch][classes]`, once the pass has ended.
  std::function<std::vector<float>()> read_logits;
};

/// The depth and the kind of block come from the tensors' names. `precision` is for f32.
Network build_resnet(const crosskern::kernels::Context& context, const Tensors& weights, bool half,
                     std::uint32_t batch = 1, crosskern::kernels::Precision precision = {});

/// The photo's central square, averaged down to 224x224 and normalized as ImageNet models expect.
std::vector<float> network_input(const Photo& photo);

}  // namespace examples
