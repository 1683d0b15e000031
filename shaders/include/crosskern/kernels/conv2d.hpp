#pragma once

#include <crosskern/commands.hpp>
#include <crosskern/kernels/context.hpp>
#include <crosskern/kernels/tensor.hpp>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::kernels {

struct Conv2dShape {
  TensorShape input;
  std::uint32_t out_channels = 1;
  Window window;
  std::uint32_t groups = 1;  ///< Divides both channel counts. One a channel is depthwise.

  /// Both throw if the shape is not a valid convolution.
  [[nodiscard]] TensorShape output() const;
  [[nodiscard]] std::size_t weight_count() const;
};

enum class Algorithm : std::uint8_t {
  automatic,
  direct,       ///< One invocation an output. Suits depthwise convolution.
  tiled,        ///< A register-blocked matrix product.
  cooperative,  ///< On matrix units: for Half, or a Precision other than `exact`.
  winograd2,    ///< F(2x2,3x3): for float, 3x3, one group, and stride and dilation 1.
  winograd4,    ///< F(4x4,3x3), likewise. Faster on large images, and less exact.
};

std::string_view name(Algorithm algorithm);
std::vector<Algorithm> all_algorithms();

/// How `float` tensors are multiplied. The last two allow matrix units, and take the same data as
/// `exact`. Where a device has none, or they would be slower, the work is `exact`.
enum class Precision : std::uint8_t {
  exact,    ///< f32 products.
  reduced,  ///< Both factors are rounded to 11 bits, as in TF32.
  split,    ///< The error of f32, from three f16 products.
};

std::string_view name(Precision precision);

/// For Conv2d and Gemm: `output = clamp(product + bias + residual, min, max)`. A NaN stays one.
struct ProductOptions {
  bool residual = false;  ///< record() takes a tensor of the output's shape to add.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();
  Algorithm algorithm = Algorithm::automatic;
  Precision precision = Precision::exact;  ///< Must be `exact` for Half.
};

/// Two-dimensional convolution (cross-correlation, as in neural networks) with zero padding.
template <Element T = float>
class Conv2d {
 public:
  /// `weights` are `[out_channels][input.channels / groups][y][x]`, as PyTorch has them. They are
  /// rounded to T, repacked and uploaded here. `bias` has one number an output channel, or none.
  Conv2d(const Context& context, const Conv2dShape& shape, std::span<const float> weights,
         std::span<const float> bias = {}, const ProductOptions& options = {});

  void record(Commands& commands, const Buffer<T>& input, const Buffer<T>& output,
              const std::optional<Buffer<T>>& residual = std::nullopt) const;

  [[nodiscard]] const Conv2dShape& shape() const;
  /// The one in use, so never `automatic`.
  [[nodiscard]] Algorithm algorithm() const;
  /// The algorithm and its tiles, for people.
  [[nodiscard]] std::string plan() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace crosskern::kernels
