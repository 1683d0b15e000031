#include "workloads.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "baselines.hpp"
#include "common/launch.hpp"

namespace crosskern::bench {

using namespace conformance;
using namespace kernels;

namespace {

class List {
 public:
  explicit List(WorkloadSize size) : full_(size == WorkloadSize::full) {}

  template <class T>
  [[nodiscard]] T pick(T small, T full) const {
    return full_ ? full : small;
  }

  void add(Workload workload, const std::function<Job(const Device&)>& make) {
    workload.prepare = [make](const Device& device) {
      const Job job = make(device);
      return PreparedWorkload{job.record, [job] { job.check(); }, job.plan, job.matrix_products};
    };
    workloads.push_back(std::move(workload));
  }

  /// Once in the device's own memory, and once in memory that the other API allocated.
  void add_both_ways(Workload workload, const std::function<Job(const Site&)>& make) {
    add(workload, make);
    workload.name += "/imported_memory";
    add(workload, [make](const Device& device) { return make(with_imported_memory(device)); });
  }

  std::vector<Workload> workloads;

 private:
  bool full_;
};

double bytes_of(const TensorShape& in, const TensorShape& out) {
  return 4.0 * static_cast<double>(in.size() + out.size());
}

std::string text_of(const TensorShape& shape) {
  return fmt::format("{}x{}x{}x{}", shape.batch, shape.height, shape.width, shape.channels);
}

void add_ceilings(List& list) {
  const std::size_t mebibytes = list.pick(4, 1024);
  list.add_both_ways({"copy", fmt::format("{} MiB", mebibytes), 2.0 * (mebibytes << 20U)},
                     [=](const Site& site) { return copy_job(site, mebibytes << 18U); });

  const std::size_t invocations = list.pick(1U << 12U, 1U << 22U);
  const std::uint32_t rounds = list.pick(8, 64);
  list.add({std::string(fma_workload), fmt::format("{} invocations", invocations), 0,
            fma_flops * rounds * static_cast<double>(invocations)},
           [=](const Device& device) { return fma_job(device, invocations, rounds); });

  const std::uint64_t flops = std::uint64_t{1} << list.pick(24U, 40U);
  list.add({std::string(matrix_workload), "f16, in registers", 0, static_cast<double>(flops)},
           [=](const Device& device) { return matrix_job(device, flops); });
}

void add_broadcasts(List& list) {
  const auto add = [&](const std::string& name, const Dimensions& a, const Dimensions& b) {
    list.add_both_ways(
        {"broadcast/" + name, fmt::format("{} + {}", fmt::join(a, "x"), fmt::join(b, "x")),
         4.0 *
             static_cast<double>(2 * kernels::detail::count_of(a) + kernels::detail::count_of(b))},
        [=](const Site& site) {
          return broadcast_job(site, random_broadcast(BinaryOp::add, a, b));
        });
  };
  const std::uint32_t side = list.pick(16, 128);
  const std::uint32_t channels = list.pick(32, 256);
  add("channels", {list.pick(8U, 64U), channels, side, side}, {1, channels, 1, 1});
  const std::uint32_t outer = list.pick(4, 16);
  const std::uint32_t inner = list.pick(16, 64);
  add("six_dimensions", {outer, outer, outer, outer, inner, inner}, {outer, 1, outer, 1, inner, 1});
}

// The operations that a 3x3 convolution really takes. Winograd has fewer products, and the
// additions and multiplications of its transforms.
double flops_of(const Conv2dShape& shape, Algorithm algorithm) {
  const TensorShape output = shape.output();
  const double inputs = shape.input.channels;
  if (algorithm != Algorithm::winograd2 && algorithm != Algorithm::winograd4) {
    return 2 * 9 * inputs * static_cast<double>(output.size());
  }
  struct Counts {
    double unit;
    double input_line;  // For apply_bt() in winograd/transforms.glsl, as the next for apply_at().
    double output_line;
  };
  const auto [unit, input_line, output_line] =
      algorithm == Algorithm::winograd2 ? Counts{2, 4, 4} : Counts{4, 19, 13};
  const double span = unit + 2;
  const double patches =
      output.batch * std::ceil(output.height / unit) * std::ceil(output.width / unit);
  return patches * (2 * span * span * inputs * output.channels + 2 * span * input_line * inputs +
                    (span + unit) * output_line * output.channels);
}

void add_products(List& list) {
  const std::uint32_t side = list.pick(12, 28);
  const std::uint32_t channels = list.pick(16, 128);
  const Conv2dShape layer{
      {list.pick(2U, 32U), side, side, channels}, channels, {.size = {3, 3}, .padding = {1, 1}}};
  const auto describe = [&](const std::string& name, Algorithm algorithm) {
    return Workload{name, text_of(layer.input) + ", 3x3", 0, flops_of(layer, algorithm)};
  };
  const auto add_conv = [&](const std::string& name, const ProductOptions& options, bool half) {
    list.add(describe(name, options.algorithm), [=](const Device& device) {
      return conv2d_job(device, random_conv(layer, options, half), half);
    });
  };
  for (const Algorithm algorithm : {Algorithm::tiled, Algorithm::winograd2, Algorithm::winograd4}) {
    add_conv("conv2d/" + std::string(name(algorithm)), {.algorithm = algorithm}, false);
  }
  add_conv("conv2d/f16", {}, true);
  add_conv("conv2d/reduced", {.algorithm = Algorithm::cooperative, .precision = Precision::reduced},
           false);
  list.add(describe("conv2d/image", Algorithm::direct), [=](const Device& device) {
    return image_conv2d_job(device, random_conv(layer, {}, true));
  });

  const TensorShape maps{layer.input.batch, 4 * side, 4 * side, channels};
  list.add({"conv2d/depthwise", text_of(maps) + ", 3x3", bytes_of(maps, maps)},
           [=](const Device& device) {
             return conv2d_job(
                 device, random_conv({maps, channels, layer.window, channels}, {}, false), false);
           });
  const Window halving{{3, 3}, {2, 2}, {1, 1}};
  list.add({"pool2d", text_of(maps) + ", 3x3 by 2", bytes_of(maps, halving.slide_over(maps))},
           [=](const Device& device) {
             return pool2d_job(device, Pooling::max, maps, halving, noise(maps.size(), 1), false);
           });

  const std::uint32_t n = list.pick(128, 4096);
  const auto product = [&](const std::string& name) {
    return Workload{"gemm/" + name, fmt::format("{0}x{0}x{0}", n), 0, 2.0 * n * n * n};
  };
  const auto add_gemm = [&](const std::string& name, const ProductOptions& options, bool half) {
    list.add(product(name), [=](const Device& device) {
      return gemm_job(device, {n, n, n}, options, half);
    });
  };
  add_gemm("f32", {}, false);
  add_gemm("split", {.precision = Precision::split}, false);
  add_gemm("reduced", {.precision = Precision::reduced}, false);
  add_gemm("f16", {}, true);
  list.add(product("f16/weights"), [=](const Device& device) {
    return conv2d_job(device, random_conv({{1, n, 1, n}, n}, {}, true), true);
  });
}

void add_reductions(List& list) {
  const std::uint32_t length = list.pick(1U << 18U, 1U << 27U);
  list.add({"reduce", fmt::format("{} numbers", length), 4.0 * length}, [=](const Device& device) {
    return reduce_job(device, Reduction::sum, {.length = length}, noise(length, 1), false);
  });

  const std::uint32_t side = list.pick(256, 8192);
  for (const bool shared : {true, false}) {
    list.add({shared ? "luminance/shared_memory" : "luminance/one_invocation",
              fmt::format("{0}x{0}", side), 16.0 * side * side},
             [=](const Device& device) {
               return luminance_job(
                   device, {side, side, noise(std::size_t{4} * side * side, 1)},
                   shared ? LuminanceForm::shared_memory : LuminanceForm::one_invocation);
             });
  }
}

void add_ssdo(List& list) {
  const std::uint32_t width = list.pick(320, 3840);
  const std::uint32_t height = list.pick(180, 2160);
  for (const bool direct : {false, true}) {
    list.add({direct ? "ssdo/direct" : "ssdo/cooperative", fmt::format("{}x{}", width, height),
              4.25 * width * height},
             [=](const Device& device) {
               return ssdo_job(device, random_depth(width, height),
                               direct ? direct_ssdo(device) : SsdoRecorder());
             });
  }
}

}  // namespace

// NVIDIA's OpenGL copies a third more slowly once its own buffers hold over 512 MiB. That is no
// limit of the device: kernels that read more than they write are faster, and so is imported
// memory.
std::vector<Workload> copy_ceilings(double bytes) {
  constexpr std::size_t most_in_own_memory = std::size_t{1} << 25U;
  const auto wanted = static_cast<std::size_t>(std::clamp(bytes / 8, 0x1p10, 0x1p27));
  const std::size_t grain = std::max<std::size_t>(std::bit_floor(wanted) / 4, 1024);
  const std::size_t count = (wanted + grain / 2) / grain * grain;
  const std::string size = fmt::format("{} KiB", count >> 8U);
  List list(WorkloadSize::full);
  list.add_both_ways({"copy of " + size, size, 8.0 * static_cast<double>(count)},
                     [=](const Site& site) { return copy_job(site, count); });
  list.workloads.resize(count > most_in_own_memory ? 2 : 1);
  return list.workloads;
}

std::vector<Workload> workloads(WorkloadSize size) {
  List list(size);
  add_ceilings(list);
  add_broadcasts(list);
  add_products(list);
  add_reductions(list);
  add_ssdo(list);
  return list.workloads;
}

}  // namespace crosskern::bench
