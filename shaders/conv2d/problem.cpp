#include "conv2d/problem.hpp"

#include <algorithm>
#include <cmath>

#include "common/context.hpp"
#include "common/launch.hpp"

namespace crosskern::kernels::detail {

Constants shape_constants(const Conv2dShape& shape) {
  return window_constants(shape.input, shape.output(), shape.window, shape.groups);
}

bool copies_residual(const Device& device, const Problem& problem) {
  constexpr std::uint32_t product_buffers = 5;
  return problem.options.residual && device.info().limits.storage_buffers < product_buffers;
}

void add_epilogue(const Device& device, const Problem& problem, Variant& variant) {
  const ProductOptions& options = problem.options;
  const bool low = std::isfinite(options.min);
  const bool high = std::isfinite(options.max);
  variant.macros["RESIDUAL"] = copies_residual(device, problem) ? 2 : options.residual ? 1 : 0;
  variant.options.constants.insert({{"CLAMP_LOW", low},
                                    {"CLAMP_HIGH", high},
                                    {"LOW", low ? options.min : 0.0F},
                                    {"HIGH", high ? options.max : 0.0F}});
}

void validate(std::string_view launcher, const Problem& problem, std::span<const float> bias) {
  const std::uint64_t columns = problem.shape.out_channels;
  require(problem.m() > 0 && problem.k() > 0, "{}: the shape is empty", launcher);
  require(bias.empty() || bias.size() == columns, "{}: the bias holds {} numbers, but needs {}",
          launcher, bias.size(), columns);
  const float min = problem.options.min;
  const float max = problem.options.max;
  require(min <= max && (min < max || std::isfinite(min)),
          "{}: no finite number lies between min {} and max {}", launcher, min, max);
  require(!problem.half || problem.options.precision == Precision::exact,
          "{}: the {} precision needs float", launcher, name(problem.options.precision));
}

void require_weights(std::string_view launcher, const Conv2dShape& shape,
                     std::span<const float> weights) {
  require(weights.size() == shape.weight_count(), "{}: {} weights were given, but it needs {}",
          launcher, weights.size(), shape.weight_count());
}

Buffer<float> upload_bias(const Device& device, const Problem& problem,
                          std::span<const float> bias) {
  std::vector<float> padded(round_up(problem.shape.out_channels, 4));
  std::ranges::copy(bias, padded.begin());
  return device.buffer<float>(padded, {.label = "bias"});
}

}  // namespace crosskern::kernels::detail
