// What each kernel must give, computed from its definition in double precision on the CPU.
#pragma once

#include <crosskern/kernels.hpp>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace crosskern::conformance {

/// An exact result, and the sum of its terms' magnitudes, which scales the rounding error.
struct Exact {
  double value = 0;
  double magnitude = 0;
};

struct ConvData {
  kernels::Conv2dShape shape;
  kernels::ProductOptions options;
  std::vector<float> input;
  std::vector<float> weights;
  std::vector<float> bias;
  std::vector<float> residual;
};

struct BroadcastData {
  kernels::BinaryOp op = kernels::BinaryOp::add;
  kernels::Dimensions a_dimensions;
  kernels::Dimensions b_dimensions;
  std::vector<float> a;
  std::vector<float> b;
};

/// Rows of pixels with one channel or four.
struct Picture {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<float> values;
};

/// Each gives number `index` of the kernel's output, whose shape is `output`.
Exact conv2d_at(const ConvData& data, const kernels::TensorShape& output, std::size_t index);
Exact pool2d_at(kernels::Pooling pooling, const kernels::TensorShape& shape,
                const kernels::Window& window, const std::vector<float>& input, std::size_t index);
Exact reduce_at(kernels::Reduction reduction, const kernels::ReduceShape& shape,
                const std::vector<float>& input, std::size_t index);
double broadcast_at(const BroadcastData& data, std::size_t index);
Exact luminance_at(const Picture& rgba, std::size_t tile);
std::uint8_t ssdo_at(const Picture& depth, std::size_t index);

}  // namespace crosskern::conformance
