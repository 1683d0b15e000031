#include "checks.hpp"

#include <cmath>

#include "jobs.hpp"

namespace crosskern::conformance {

using namespace kernels;

namespace {

class List {
 public:
  void add(const std::string& name, const std::function<Job(const Device&)>& make) {
    checks.push_back({name, [make](const Device& device) { make(device).run_and_check(device); }});
  }
  std::vector<KernelCheck> checks;
};

constexpr Window same3x3{.size = {3, 3}, .padding = {1, 1}};
constexpr Window stem{.size = {7, 7}, .stride = {2, 2}, .padding = {3, 3}};
// Padding that is no multiple of the dilation puts the first tap inside at an odd place.
constexpr Window skewed{.size = {3, 2}, .stride = {1, 2}, .padding = {3, 1}, .dilation = {2, 3}};
constexpr Window mostly_padding{.size = {2, 2}, .padding = {4, 3}};

ProductOptions fused(Algorithm algorithm) {
  return {.residual = true, .min = -1.5F, .max = 2, .algorithm = algorithm};
}

void add_convolutions(List& list) {
  const auto add = [&](const std::string& name, Conv2dShape shape, ProductOptions options,
                       bool half = false) {
    list.add(name, [=](const Device& device) {
      return conv2d_job(device, random_conv(shape, options, half), half);
    });
  };
  const ProductOptions tiled{.algorithm = Algorithm::tiled};
  add("conv2d/one_number", {}, {});
  add("conv2d/aligned_3x3", {{2, 9, 11, 16}, 72, same3x3}, fused(Algorithm::tiled));
  add("conv2d/three_channels_7x7", {{1, 23, 19, 3}, 20, stem}, tiled);
  add("conv2d/odd_channels_dilated", {{3, 7, 10, 5}, 7, skewed}, fused(Algorithm::tiled));
  add("conv2d/mostly_padding", {{1, 1, 2, 4}, 4, mostly_padding}, tiled);
  add("conv2d/long_sum", {{1, 3, 3, 260}, 12, same3x3}, tiled);
  add("conv2d/grouped", {{2, 6, 5, 24}, 36, same3x3, 3}, fused(Algorithm::tiled));
  add("conv2d/grouped_direct", {{2, 6, 5, 24}, 36, skewed, 3}, fused(Algorithm::direct));
  add("conv2d/depthwise", {{2, 9, 7, 12}, 12, same3x3, 12}, fused(Algorithm::direct));
  add("conv2d/depthwise_multiplied", {{1, 9, 7, 5}, 15, stem, 5}, {.algorithm = Algorithm::direct});
  add("conv2d/f16_portable", {{2, 9, 11, 16}, 24, same3x3}, fused(Algorithm::tiled), true);
  add("conv2d/f16_odd_counts", {{1, 7, 9, 3}, 5, same3x3}, fused(Algorithm::automatic), true);
  add("conv2d/f16_depthwise", {{1, 5, 7, 7}, 7, same3x3, 7}, fused(Algorithm::direct), true);
  add("conv2d/f16_cooperative", {{2, 9, 11, 16}, 72, same3x3}, fused(Algorithm::cooperative), true);
  add("conv2d/f16_cooperative_odd", {{1, 23, 19, 3}, 21, stem}, fused(Algorithm::cooperative),
      true);
  for (const Precision precision : {Precision::reduced, Precision::split}) {
    ProductOptions options = fused(Algorithm::cooperative);
    options.precision = precision;
    add("conv2d/" + std::string(name(precision)), {{2, 9, 11, 16}, 24, same3x3}, options);
  }
  for (const Algorithm unit : {Algorithm::winograd2, Algorithm::winograd4}) {
    const std::string prefix(name(unit));
    add(prefix + "/ragged_patches", {{2, 9, 11, 16}, 24, same3x3}, fused(unit));
    add(prefix + "/odd_channels", {{1, 3, 8, 3}, 5, {.size = {3, 3}, .padding = {0, 2}}},
        {.algorithm = unit});
  }

  const auto add_image = [&](const std::string& name, Conv2dShape shape, ProductOptions options) {
    list.add("image_conv2d/" + name, [=](const Device& device) {
      return image_conv2d_job(device, random_conv(shape, options, true));
    });
  };
  add_image("aligned_3x3", {{1, 8, 8, 8}, 8, same3x3}, {.min = 0, .max = 2});
  add_image("odd_channels_dilated", {{3, 7, 10, 5}, 7, skewed}, {});
  add_image("mostly_padding", {{1, 1, 2, 1}, 1, mostly_padding}, {});

  const auto add_gemm = [&](const std::string& name, GemmShape shape, ProductOptions options,
                            bool half) {
    list.add("gemm/" + name,
             [=](const Device& device) { return gemm_job(device, shape, options, half); });
  };
  add_gemm("odd_sides", {67, 35, 53}, fused(Algorithm::tiled), false);
  add_gemm("split_k", {2, 8, 5000}, tiled, false);
  add_gemm("f16", {33, 40, 72}, {}, true);
}

void add_reductions(List& list) {
  const auto add_pool = [&](const std::string& name, Pooling pooling, TensorShape shape,
                            Window window, bool half) {
    list.add("pool2d/" + name, [=](const Device& device) {
      return pool2d_job(device, pooling, shape, window, noise(shape.size(), 1, half), half);
    });
  };
  add_pool("max", Pooling::max, {2, 9, 7, 8}, {{3, 3}, {2, 2}, {1, 1}}, false);
  add_pool("average_dilated", Pooling::average, {1, 7, 10, 3}, skewed, false);
  add_pool("f16_max_odd_counts", Pooling::max, {1, 5, 7, 3}, same3x3, true);
  add_pool("f16_average", Pooling::average, {1, 5, 7, 4}, same3x3, true);

  const auto add = [&](const std::string& name, Reduction reduction, ReduceShape shape, bool half) {
    list.add("reduce/" + name, [=](const Device& device) {
      const std::size_t count = std::size_t{shape.outer} * shape.length * shape.inner;
      return reduce_job(device, reduction, shape, noise(count, 1, half), half);
    });
  };
  add("one_number", Reduction::sum, {}, false);
  add("sum_of_long_rows", Reduction::sum, {3, 5001, 1}, false);
  add("mean_of_columns", Reduction::mean, {2, 49, 70}, false);
  add("min_in_three_passes", Reduction::min, {1, 16400, 17}, false);
  add("f16_max_odd_counts", Reduction::max, {3, 2051, 1}, true);
  add("f16_mean", Reduction::mean, {1, 49, 6}, true);
}

void add_broadcasts(List& list) {
  const auto add = [&](const std::string& name, BinaryOp op, Dimensions a, Dimensions b) {
    list.add("broadcast/" + name, [=](const Device& device) {
      return broadcast_job(device, random_broadcast(op, a, b));
    });
  };
  add("add_six_dimensions", BinaryOp::add, {2, 3, 2, 5, 3, 8}, {2, 1, 2, 1, 3, 1});
  add("sub_both_repeat", BinaryOp::sub, {3, 1, 5, 1, 7}, {3, 1, 3, 1});
  add("mul_rows_of_three", BinaryOp::mul, {50, 22, 3}, {3});
  add("div_scalar_first", BinaryOp::div, {}, {41, 100});
  add("min_same_shape", BinaryOp::min, {4099}, {4099});
  add("max_outer_product", BinaryOp::max, {9, 1}, {12});
  add("empty", BinaryOp::add, {0, 3}, {3});
  list.add("broadcast/max_keeps_nan", [](const Device& device) {
    return broadcast_job(device,
                         {BinaryOp::max, {3, 1}, {4}, {1, NAN, -INFINITY}, {NAN, 0, 2, INFINITY}});
  });
}

void add_image_kernels(List& list) {
  const std::initializer_list<std::pair<std::uint32_t, std::uint32_t>> sizes{
      {1, 1}, {64, 32}, {251, 53}};
  for (const auto& size : sizes) {
    const std::uint32_t width = size.first;
    const std::uint32_t height = size.second;
    const std::string suffix = std::to_string(width) + "x" + std::to_string(height);
    for (const bool shared : {true, false}) {
      list.add((shared ? "luminance/shared_memory_" : "luminance/one_invocation_") + suffix,
               [=](const Device& device) {
                 return luminance_job(
                     device, {width, height, noise(std::size_t{4} * width * height, 1)},
                     shared ? LuminanceForm::shared_memory : LuminanceForm::one_invocation);
               });
    }
    list.add("ssdo/boxes_" + suffix,
             [=](const Device& device) { return ssdo_job(device, random_depth(width, height)); });
  }
}

}  // namespace

std::vector<KernelCheck> kernel_checks() {
  List list;
  add_convolutions(list);
  add_reductions(list);
  add_broadcasts(list);
  add_image_kernels(list);
  return list.checks;
}

}  // namespace crosskern::conformance
