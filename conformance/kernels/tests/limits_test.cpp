// The kernels on a device that has only what Vulkan promises.
#include <crosskern/gtest.hpp>

#include "conformance/kernels/checks.hpp"
#include "conformance/kernels/jobs.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

void lower(const DeviceInfo& info) {
  Limits& limits = const_cast<DeviceInfo&>(info).limits;
  limits.group_count = {65535, 65535, 65535};
  limits.group_size = {128, 128, 64};
  limits.group_invocations = 128;
  limits.shared_memory = 16384;
  limits.push_constants = 128;
  limits.storage_range = std::min<std::uint64_t>(limits.storage_range, 1U << 27U);
  limits.storage_alignment = 256;
  limits.storage_buffers = 4;
  limits.storage_images = 4;
}

class LeastLimits : public DeviceTest {
 protected:
  // The core holds every kernel against the limits of the backend's traits.
  static Device open_least() {
    Device least = open_device(options());
    lower(least.info());
    lower(detail::Handles::state(least)->driver->device->traits().info);
    return least;
  }
};

TEST_P(LeastLimits, RunEveryKernel) {
  if (!support::environment("CROSSKERN_CHECK").empty()) GTEST_SKIP() << "checks need a buffer too";
  const Device least = open_least();
  EXPECT_THROW(std::ignore = least.kernel(
                   Shader::from_source("layout(local_size_x = 256) in; void main() {}")),
               Error);

  std::set<std::string> names{"conv2d/aligned_3x3",
                              "conv2d/long_sum",
                              "conv2d/depthwise",
                              "conv2d/f16_odd_counts",
                              "gemm/odd_sides",
                              "image_conv2d/aligned_3x3",
                              "pool2d/max",
                              "reduce/sum_of_long_rows",
                              "broadcast/add_six_dimensions",
                              "luminance/shared_memory_64x32",
                              "ssdo/boxes_64x32"};
  if (!least.info().matrix_shapes.empty()) names.insert("conv2d/f16_cooperative");
  for (const KernelCheck& check : kernel_checks()) {
    if (names.erase(check.name) != 0) {
      EXPECT_NO_THROW(check.run(least)) << check.name;
    }
  }
  EXPECT_TRUE(names.empty());
  gemm_job(least, {40, 40, 40}, {.residual = true, .precision = kernels::Precision::split}, false)
      .run_and_check(least);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(LeastLimits);

}  // namespace
}  // namespace crosskern::conformance
