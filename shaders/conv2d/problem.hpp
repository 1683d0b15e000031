// A convolution or matrix product as the planner and the kernels see it.
#pragma once

#include <crosskern/device.hpp>
#include <crosskern/kernels/conv2d.hpp>
#include <functional>
#include <span>
#include <string>

namespace crosskern::kernels::detail {

struct Problem {
  Conv2dShape shape;
  bool half = false;
  ProductOptions options;
  bool constant_weights = true;  ///< They are prepared once. Otherwise each run gets them plain.

  /// The sides of one group's matrix product.
  [[nodiscard]] std::uint64_t m() const { return shape.output().size() / shape.out_channels; }
  [[nodiscard]] std::uint64_t n() const { return shape.out_channels / shape.groups; }
  [[nodiscard]] std::uint64_t k() const { return shape.weight_count() / shape.out_channels; }
};

/// Weights are `[y][x][input channels / groups][out_channels]`, or what Solver::prepare() gave.
/// The bias is f32. Without a residual, any readable buffer stands in for it.
struct Operands {
  AnyBuffer source;
  AnyBuffer weights;
  AnyBuffer bias;
  AnyBuffer residual;
  AnyBuffer result;
};

/// Compiled kernels that solve one Problem.
using Recorder = std::function<void(Commands&, const Operands&)>;

/// Kernel arguments: for a whole product, and for the pass that ends one.
struct ProductArgs {
  In<std::byte> source;
  In<std::byte> weights;
  In<std::byte> bias;
  In<std::byte> residual;
  InOut<std::byte> result;
};
struct FinishArgs {
  In<std::byte> source;
  In<std::byte> bias;
  In<std::byte> residual;
  InOut<std::byte> result;
};

/// The constants of window.glsl.
Constants shape_constants(const Conv2dShape& shape);

/// Adds the macro and the constants of epilogue.glsl.
struct Variant;
void add_epilogue(const Device& device, const Problem& problem, Variant& variant);
/// Whether the residual reaches the kernels through the result, since they cannot bind both.
bool copies_residual(const Device& device, const Problem& problem);

/// Refuses a bad shape, clamp or bias, in the name of `launcher`.
void validate(std::string_view launcher, const Problem& problem, std::span<const float> bias);
void require_weights(std::string_view launcher, const Conv2dShape& shape,
                     std::span<const float> weights);
/// Zeros where there is none, and up to a multiple of four.
Buffer<float> upload_bias(const Device& device, const Problem& problem,
                          std::span<const float> bias);

}  // namespace crosskern::kernels::detail
