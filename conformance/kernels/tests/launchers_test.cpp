// The launchers on random shapes, and what they refuse.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <crosskern/gtest.hpp>
#include <random>

#include "bench/workloads/workloads.hpp"
#include "conformance/kernels/checks.hpp"
#include "conformance/kernels/jobs.hpp"
#include "refusal.hpp"

namespace crosskern::conformance {
namespace {

using namespace kernels;
using ::testing::ElementsAre;

class Launchers : public DeviceTest {
 protected:
  std::uint32_t between(std::uint32_t low, std::uint32_t high) {
    return low + random_() % (high - low + 1);
  }

  // Half of them have channel counts that allow vector loads.
  Conv2dShape random_shape(bool winograd) {
    const std::uint32_t groups = winograd || between(0, 1) == 0 ? 1 : between(2, 4);
    const auto channels = [&] {
      return groups * (between(0, 1) == 0 ? 8 * between(1, 5) : between(1, 21));
    };
    Conv2dShape shape{
        {between(1, 3), between(9, 17), between(9, 17), channels()}, channels(), {}, groups};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      shape.window.size[axis] = winograd ? 3 : between(1, 5);
      shape.window.stride[axis] = winograd ? 1 : between(1, 3);
      shape.window.dilation[axis] = winograd ? 1 : between(1, 2);
      shape.window.padding[axis] = between(0, 3);
    }
    return shape;
  }

  void check_random_shapes(Algorithm algorithm, bool half) {
    for (int i = 0; i < 6; ++i) {
      const bool winograd = algorithm == Algorithm::winograd2 || algorithm == Algorithm::winograd4;
      const ProductOptions options{.residual = i % 2 == 1, .algorithm = algorithm};
      const Job job =
          conv2d_job(device(), random_conv(random_shape(winograd), options, half), half);
      EXPECT_NO_THROW(job.run_and_check(device())) << "shape " << i << ", " << job.plan;
    }
  }

  static Buffer<float> floats(std::size_t count) { return device().buffer<float>(count); }

 private:
  std::mt19937 random_{
      static_cast<unsigned>(::testing::UnitTest::GetInstance()->current_test_info()->line())};
};

TEST_P(Launchers, DirectKeepsItsBound) { check_random_shapes(Algorithm::direct, false); }
TEST_P(Launchers, TiledKeepsItsBound) { check_random_shapes(Algorithm::tiled, false); }
TEST_P(Launchers, Winograd2KeepsItsBound) { check_random_shapes(Algorithm::winograd2, false); }
TEST_P(Launchers, Winograd4KeepsItsBound) { check_random_shapes(Algorithm::winograd4, false); }
// Channels of very different sizes, with weights to match, must not hide an outlier in a small one.
TEST_P(Launchers, WinogradKeepsAnOutlierInsideItsWindows) {
  for (const auto& [algorithm, channels] :
       {std::pair(Algorithm::winograd2, 5U), std::pair(Algorithm::winograd4, 130U)}) {
    const Conv2dShape shape{{1, 9, 7, channels}, 3, {.size = {3, 3}, .padding = {1, 1}}};
    ConvData data = random_conv(shape, {.algorithm = algorithm}, false);
    for (std::size_t i = 0; i < data.input.size(); i += channels) data.input[i] *= 0x1p30F;
    for (std::size_t i = 0; i < data.weights.size(); ++i) {
      if (i / 9 % channels == 0) data.weights[i] *= 0x1p-30F;
    }
    const Conv2d<float> conv(device(), shape, data.weights, data.bias, data.options);
    const auto input = floats(shape.input.size());
    const auto output = floats(shape.output().size());
    Commands commands = device().commands();
    conv.record(commands, input, output);

    for (std::size_t pixel = 0; pixel < 63; ++pixel) {
      ConvData marked = data;
      constexpr std::array<float, 5> outliers{NAN, -INFINITY, 1e9F, 3e38F, -3000};
      marked.input[pixel * channels + channels - 1] = outliers[pixel % outliers.size()];
      input.write(marked.input);
      device().submit(commands);
      const std::vector<float> got = output.read();
      for (std::size_t i = 0; i < got.size(); ++i) {
        const Exact exact = conv2d_at(marked, shape.output(), i);
        const bool same = got[i] == exact.value || (std::isnan(got[i]) && std::isnan(exact.value));
        ASSERT_TRUE(same || std::abs(got[i] - exact.value) < 1e-5 * exact.magnitude)
            << name(algorithm) << ", pixel " << pixel << ": output " << i << " is " << got[i]
            << ", not " << exact.value;
      }
    }
  }
}

TEST_P(Launchers, AWeightThatHalfCannotHoldIsRefused) {
  const auto conv = [&](float weight) {
    return refusal([&] { Conv2d<Half>(device(), {{1, 1, 1, 1}, 1}, std::array{weight}, {}); });
  };
  EXPECT_THAT(conv(-1e5F), is_invalid("65504"));
  EXPECT_EQ(conv(65504).code(), Errc{});
}

TEST_P(Launchers, DirectHalfKeepsItsBound) { check_random_shapes(Algorithm::direct, true); }
TEST_P(Launchers, TiledHalfKeepsItsBound) { check_random_shapes(Algorithm::tiled, true); }
TEST_P(Launchers, CooperativeKeepsItsBound) {
  if (device().info().matrix_shapes.empty()) GTEST_SKIP() << "needs cooperative matrices";
  check_random_shapes(Algorithm::cooperative, true);
}

TEST_P(Launchers, BroadcastsRandomShapes) {
  for (int i = 0; i < 18; ++i) {
    Dimensions a;
    Dimensions b;
    for (std::uint32_t axis = between(1, 6); axis > 0; --axis) {
      const std::uint32_t size = between(2, 5);
      a.push_back(between(0, 2) == 0 ? 1 : size);
      if (!b.empty() || between(0, 3) > 0) b.push_back(between(0, 2) == 0 ? 1 : size);
    }
    const Job job = broadcast_job(device(), random_broadcast(static_cast<BinaryOp>(i % 6), a, b));
    EXPECT_NO_THROW(job.run_and_check(device()))
        << ::testing::PrintToString(a) << ::testing::PrintToString(b);
  }
}

TEST_P(Launchers, ConvolvesAnExampleWorkedOnPaper) {
  // With padding 1 and dilation 2, the first output's first tap inside is its second.
  const Conv2dShape shape{{1, 1, 4, 1}, 1, {.size = {1, 2}, .padding = {0, 1}, .dilation = {1, 2}}};
  const Conv2d conv(device(), shape, std::vector{10.0F, 1.0F}, std::vector{0.5F}, {.max = 25});
  const Buffer<float> output = floats(4);
  Commands commands = device().commands();
  conv.record(commands, device().buffer<float>({1, 2, 3, 4}), output);
  device().submit(commands);
  EXPECT_THAT(output.read(), ElementsAre(2.5, 13.5, 24.5, 25));
}

TEST_P(Launchers, HugeNumbersDivideAndOverflowAsOnTheHost) {
  Commands commands = device().commands();
  const Buffer<float> quotients = floats(2);
  Broadcast(device(), BinaryOp::div, {2}, {2})
      .record(commands, device().buffer<float>({0x1p127F, 6}),
              device().buffer<float>({0x1p127F, 2}), quotients);
  const auto products = device().buffer<Half>(4);
  Conv2d<Half>(device(), {{1, 1, 4, 1}, 1}, std::array{2.0F}, {})
      .record(commands, device().buffer<Half>({Half(32752), Half(32768), Half(-40000), Half(1)}),
              products);
  device().submit(commands);
  EXPECT_THAT(quotients.read(), ElementsAre(1, 3));
  std::vector<float> widened;
  for (const Half each : products.read()) widened.push_back(static_cast<float>(each));
  EXPECT_THAT(widened, ElementsAre(65504, INFINITY, -INFINITY, 2));
}

TEST_P(Launchers, ANanStaysWhereItBelongs) {
  ConvData data = random_conv({{1, 5, 5, 3}, 4, {.size = {3, 3}, .padding = {1, 1}}},
                              {.min = 0, .algorithm = Algorithm::tiled}, false);
  data.input[0] = NAN;
  conv2d_job(device(), data, false).run_and_check(device());
  pool2d_job(device(), Pooling::max, data.shape.input, data.shape.window, data.input, false)
      .run_and_check(device());
  reduce_job(device(), Reduction::min, {1, 25, 3}, data.input, false).run_and_check(device());
}

TEST_P(Launchers, ImageConvolutionIgnoresAndClearsFiller) {
  const ImageConv2d conv(device(), {}, std::vector{2.0F}, {}, {.min = 1});
  const Image input = device().image(Format::rgba16f, {1, 1, 1});
  const Image output = device().image(Format::rgba16f, {1, 1, 1});
  input.write(std::vector{Half(3), Half(NAN), Half(INFINITY), Half(7)});
  Commands commands = device().commands();
  conv.record(commands, input, output);
  device().submit(commands);
  EXPECT_THAT(unpack_channels({.channels = 4}, output.read<Half>()), ElementsAre(6, 0, 0, 0));
}

TEST_P(Launchers, FoldsAGridThatOneAxisCannotHold) {
  const TensorShape shape{1, 2897, 2897, 1};  // Just over 65,535 groups of 128.
  pool2d_job(device(), Pooling::max, shape, {}, noise(shape.size(), 1), false)
      .run_and_check(device());
}

TEST_P(Launchers, AVeryLongWindowIsRightOrRefused) {
  const TensorShape shape{1, 300, 300, 1};
  const Error error = refusal([&] {
    pool2d_job(device(), Pooling::average, shape, {.size = {300, 300}},
               std::vector(shape.size(), 1.0F), false)
        .run_and_check(device());
  });
  EXPECT_EQ(error.code(),
            device().info().quirks.contains("loop_cap") ? Errc::limit_exceeded : Errc{});
  gemm_job(device(), {1, 4, 100'000}, {}, false).run_and_check(device());
}

TEST_P(Launchers, ShareScratchMemoryThroughAContext) {
  const Context context(device());
  const ConvData data = random_conv({{1, 16, 16, 4}, 4, {.size = {3, 3}}},
                                    {.algorithm = Algorithm::winograd2}, false);
  const Job first = conv2d_job(context, data, false);
  const Job second = conv2d_job(context, data, false);
  Commands commands = device().commands();
  first.record(commands);
  device().wait();
  const std::size_t before = device().memory_in_use();
  second.record(commands);
  EXPECT_EQ(device().memory_in_use(), before);
  device().submit(commands);
  first.check();
  second.check();
}

TEST_P(Launchers, AJobThatNeverRanFailsItsCheck) {
  EXPECT_THROW(gemm_job(device(), {}, {}, false).check(), Mismatch);
  EXPECT_THROW(ssdo_job(device(), random_depth(8, 8)).check(), Mismatch);
}

TEST_P(Launchers, RefuseBadShapes) {
  const std::vector<float> one{1};
  const auto conv = [&](const Conv2dShape& shape, const ProductOptions& options = {}) {
    return refusal([&] { Conv2d(device(), shape, one, {}, options); });
  };
  EXPECT_THAT(conv({.input = {.batch = 0}}), is_invalid("the input is empty: 0x1x1x1"));
  EXPECT_THAT(conv({.window = {.stride = {1, 0}}}), is_invalid("along x"));
  EXPECT_THAT(conv({.window = {.size = {2, 1}}}), is_invalid("spans 2 pixels"));
  EXPECT_THAT(conv({.groups = 2}), is_invalid("2 groups do not divide"));
  EXPECT_THAT(conv({.out_channels = 2}), is_invalid("1 weights were given, but it needs 2"));
  EXPECT_THAT(conv({}, {.min = 1, .max = 0}), is_invalid("min 1 and max 0"));
  EXPECT_THAT(conv({}, {.min = NAN}), is_invalid("min nan"));
  EXPECT_THAT(conv({}, {.algorithm = Algorithm::winograd4}), is_invalid("3x3"));
  EXPECT_THAT(conv({}, {.algorithm = Algorithm::cooperative}), is_invalid("needs Half"));
  EXPECT_EQ(conv({.input = {65536, 65536, 65536, 65536}}).code(), Errc::limit_exceeded);
  EXPECT_THAT(refusal([&] { Gemm(device(), {.n = 2}, one); }), is_invalid("the bias holds 1"));
  EXPECT_THAT(refusal([&] { Reduce(device(), Reduction::sum, {.length = 0}); }),
              is_invalid("empty"));
  EXPECT_THAT(refusal([&] {
                Broadcast(device(), BinaryOp::add, {2, 3}, {2});
              }),
              is_invalid("[2, 3] and [2] do not match"));
  EXPECT_THAT(refusal([&] { Broadcast(device(), BinaryOp::add, Dimensions(7, 1), {}); }),
              is_invalid("7 dimensions"));
  EXPECT_THAT(refusal([&] { Luminance(device(), {8}); }), is_invalid("2D"));
}

TEST_P(Launchers, RefuseBadArguments) {
  Commands commands = device().commands();
  const Gemm gemm(device(), {});
  const Buffer<float> x = floats(1);
  EXPECT_THAT(refusal([&] { gemm.record(commands, x, floats(2), floats(1)); }),
              is_invalid("'b' holds 2 numbers, but its shape has 1"));
  EXPECT_THAT(refusal([&] { gemm.record(commands, x, floats(1), x); }),
              is_invalid("'output' overlaps 'a'"));
  EXPECT_THAT(refusal([&] { gemm.record(commands, x, x, floats(1), x); }),
              is_invalid("options.residual is false"));

  const SsdoMasks ssdo(device());
  const Image masks = device().image(Format::rgba8, {2, 2});
  EXPECT_THAT(refusal([&] {
                ssdo.record(commands, device().image(Format::r32f, {9, 8}), masks);
              }),
              is_invalid("'masks' is 2x2, but must be 3x2"));
  EXPECT_THAT(refusal([&] {
                ssdo.record(commands, device().image(Format::r32ui, {8, 8}), masks);
              }),
              is_invalid("'depth' is r32ui"));
}

TEST_P(Launchers, EveryWorkloadGivesTheRightResultTwice) {
  for (const bench::Workload& workload : bench::workloads(bench::WorkloadSize::small)) {
    SCOPED_TRACE(workload.name);
    try {
      const bench::PreparedWorkload prepared = workload.prepare(device());
      Commands commands = device().commands();
      prepared.record(commands);
      prepared.record(commands);
      device().submit(commands);
      EXPECT_NO_THROW(prepared.check());
    } catch (const Error& error) {
      const bool lacks_matrices = device().info().matrix_shapes.empty() &&
                                  (workload.name == "matrix" || workload.name == "conv2d/reduced");
      EXPECT_TRUE(error.code() == Errc::unsupported &&
                  (lacks_matrices || workload.name.ends_with("imported_memory")))
          << error.what();
    }
  }
}

// Software drivers take long to compile checked kernels, so this runs each shader once, at a
// ragged size. CROSSKERN_CHECK=1 extends the checks to every other test.
TEST_P(Launchers, AreCleanUnderTheStandardChecks) {
  DeviceOptions checked = options();
  checked.checks = Checks::standard();
  const Device checking = open_device(checked);
  std::vector<std::string> names{"conv2d/long_sum",
                                 "conv2d/f16_odd_counts",
                                 "conv2d/f16_depthwise",
                                 "winograd2/odd_channels",
                                 "image_conv2d/odd_channels_dilated",
                                 "pool2d/f16_max_odd_counts",
                                 "reduce/f16_max_odd_counts",
                                 "broadcast/sub_both_repeat",
                                 "broadcast/mul_rows_of_three",
                                 "luminance/shared_memory_251x53",
                                 "luminance/one_invocation_251x53",
                                 "ssdo/boxes_251x53"};
  if (!checking.info().matrix_shapes.empty())
    names.insert(names.end(), {"conv2d/f16_cooperative_odd", "conv2d/reduced"});
  const std::vector<KernelCheck> checks = kernel_checks();
  for (const std::string& name : names) {
    const auto check = std::ranges::find(checks, name, &KernelCheck::name);
    ASSERT_NE(check, checks.end()) << name;
    EXPECT_NO_THROW(check->run(checking)) << name;
  }
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Launchers);

}  // namespace
}  // namespace crosskern::conformance
