// A kernel with its data on a device, and the way to judge its result. Checks, benchmarks and the
// demo all run these. The error bounds that docs/kernels.md states are the ones applied here.
#pragma once

#include <crosskern/kernels.hpp>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reference.hpp"

namespace crosskern::conformance {

/// Where a job runs.
struct Site {
  Site(const Device& device) : context(device) {}
  Site(kernels::Context shared) : context(std::move(shared)) {}

  [[nodiscard]] const Device& device() const { return context.device(); }
  template <class T>
  [[nodiscard]] Buffer<T> buffer(std::size_t count) const {
    if (!exporter) return device().buffer<T>(count);
    return device().import(exporter->buffer<T>(count, {.shareable = true}));
  }

  kernels::Context context;
  std::optional<Device> exporter;  ///< Allocates the job's tensors, which the device imports.
};

struct Job {
  std::function<void(Commands&)> record;
  /// The output, as floats. Before the first run it is poisoned, so a number left out is wrong.
  std::function<std::vector<float>()> read;
  /// Throws Mismatch.
  std::function<void(std::span<const float>)> judge;
  std::string plan;  ///< Of a convolution or product.
  /// How many products matrix units take for each of the job's own. 0 if it does not use them.
  std::uint32_t matrix_products = 0;

  void check() const { judge(read()); }
  void run_and_check(const Device& device) const;
};

/// A number that an output must have, give or take `bound`. NaN matches only NaN.
struct Expected {
  double value = 0;
  double bound = 0;
};

/// A judge of `count` outputs that cost `steps` each to compute. Where all would take more than
/// about a second, it compares an even sample, and each NaN that it finds among the rest.
std::function<void(std::span<const float>)> judge_by(std::size_t count, std::size_t steps,
                                                     std::function<Expected(std::size_t)> expected);

/// Numbers in [-1, 1), the same on every platform. With `half`, f16 holds them exactly.
std::vector<float> noise(std::size_t count, std::uint32_t seed, bool half = false);
ConvData random_conv(const kernels::Conv2dShape& shape, const kernels::ProductOptions& options,
                     bool half);
BroadcastData random_broadcast(kernels::BinaryOp op, const kernels::Dimensions& a,
                               const kernels::Dimensions& b);
/// Flat boxes at random depths before a flat background, so that some bits are set and some clear.
Picture random_depth(std::uint32_t width, std::uint32_t height);

/// With `half`, the tensors and weights must be numbers that f16 holds.
Job conv2d_job(const Site& site, ConvData data, bool half);
Job image_conv2d_job(const Site& site, ConvData data);
Job gemm_job(const Site& site, const kernels::GemmShape& shape,
             const kernels::ProductOptions& options, bool half);
Job pool2d_job(const Site& site, kernels::Pooling pooling, const kernels::TensorShape& shape,
               const kernels::Window& window, std::vector<float> input, bool half);
Job reduce_job(const Site& site, kernels::Reduction reduction, const kernels::ReduceShape& shape,
               std::vector<float> input, bool half);
Job broadcast_job(const Site& site, BroadcastData data);
/// Its output is the tiles' sums, and then the mean.
Job luminance_job(const Site& site, Picture rgba, kernels::LuminanceForm form);

/// `record` is SsdoMasks, or another kernel that claims to give the same masks.
using SsdoRecorder = std::function<void(Commands&, const Image& depth, const Image& masks)>;
Job ssdo_job(const Site& site, Picture depth, SsdoRecorder record = {});

}  // namespace crosskern::conformance
