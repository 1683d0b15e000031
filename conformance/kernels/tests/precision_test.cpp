// f32 on matrix units: the reduced and split precisions, and every way that they load their tiles.
#include <gmock/gmock.h>
#include <unistd.h>

#include <cmath>
#include <crosskern/gtest.hpp>
#include <map>

#include "conformance/kernels/jobs.hpp"
#include "cooperative/packing.hpp"
#include "refusal.hpp"
#include "tuner/tuner.hpp"
#include "tuner/tuning_file.hpp"

namespace crosskern::conformance {
namespace {

using namespace kernels;
using namespace kernels::detail;

constexpr std::array narrow_precisions{Precision::reduced, Precision::split};
constexpr Window same3x3{.size = {3, 3}, .padding = {1, 1}};

// Multiplies number i by 2^exponent(i).
void scale(std::vector<float>& values, const std::function<int(std::size_t)>& exponent) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::ldexp(values[i], exponent(i));
}

// A sequence that jumps about between -reach and reach.
int scattered(std::size_t i, int reach) {
  return static_cast<int>(i * 37 % (2 * reach + 1)) - reach;
}

// Data far outside f16's range, by name. No bias hides a small output.
std::map<std::string, ConvData> hard_data(const Conv2dShape& shape, const ProductOptions& options) {
  ConvData plain = random_conv(shape, options, false);
  plain.bias.clear();
  const std::size_t channels = shape.input.channels;
  const std::size_t filter = plain.weights.size() / shape.out_channels;
  const std::size_t taps = filter / channels;
  std::map<std::string, ConvData> all;
  const auto add = [&](const std::string& name) -> ConvData& { return all[name] = plain; };

  add("ordinary");
  scale(add("huge inputs").input, [](std::size_t) { return 110; });
  scale(add("tiny inputs").input, [](std::size_t) { return -90; });
  scale(add("inputs just too large").input, [](std::size_t) { return 9; });
  scale(add("filters of all sizes").weights,
        [&](std::size_t i) { return scattered(i / filter, 80); });
  scale(add("images of two sizes").input,
        [&](std::size_t i) { return 2 * i < shape.input.size() ? 40 : -40; });
  scale(add("inputs of all sizes").input, [](std::size_t i) { return scattered(i, 60); });
  // Each channel counts alike, though a number's size says nothing of that.
  ConvData& balanced = add("channels of all sizes");
  scale(balanced.input, [&](std::size_t i) { return scattered(i % channels, 30); });
  scale(balanced.weights, [&](std::size_t i) { return -scattered(i / taps % channels, 30); });
  // Only the small weights meet an input.
  ConvData& hidden = add("small weights beside idle ones");
  scale(hidden.weights, [&](std::size_t i) { return i / taps % channels == 0 ? 36 : 0; });
  for (std::size_t i = 0; i < hidden.input.size(); i += channels) hidden.input[i] = 0;
  for (const float outlier : {NAN, -INFINITY, 3e37F}) {
    add("one " + std::to_string(outlier)).input[plain.input.size() / 3] = outlier;
  }
  return all;
}

// The root mean square of the errors, over that of the outputs.
double relative_error(const ConvData& data, const std::vector<float>& got) {
  double errors = 0;
  double sizes = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double exact = conv2d_at(data, data.shape.output(), i).value;
    errors += (got[i] - exact) * (got[i] - exact);
    sizes += exact * exact;
  }
  return std::sqrt(errors / sizes);
}

class Precisions : public DeviceTest {
 protected:
  ~Precisions() override { std::filesystem::remove(file_); }

  static std::vector<float> run(const Site& site, const ConvData& data) {
    const Job job = conv2d_job(site, data, false);
    job.run_and_check(device());
    return job.read();
  }

  // A context whose launcher takes the first of the problem's plans that is `wanted`.
  Context with_plan(const Problem& problem, const std::function<bool(const Plan&)>& wanted) {
    const std::vector<Plan> plans = plans_for(device().info(), problem);
    const auto plan = std::ranges::find_if(plans, wanted);
    if (plan == plans.end()) throw std::logic_error("the problem has no such plan");
    TuningFile(file_).store(tuning_key(device().info(), problem), to_string(*plan));
    return {device(), {.tuning_file = file_}};
  }

  void check_hard_data(const Conv2dShape& shape, Precision precision, bool band,
                       std::uint32_t splits) {
    const ProductOptions options{.algorithm = Algorithm::cooperative, .precision = precision};
    const Context context = with_plan({shape, false, options}, [&](const Plan& plan) {
      return plan.tile.band == band && plan.splits == splits;
    });
    for (const auto& [name, data] : hard_data(shape, options))
      EXPECT_NO_THROW(run(context, data)) << name;
  }

 private:
  std::filesystem::path file_ =
      ::testing::TempDir() + "crosskern-precision-" + std::to_string(getpid());
};

class OnMatrices : public Precisions {
 protected:
  void SetUp() override {
    Precisions::SetUp();
    if (!IsSkipped() && !HasFailure() && !matrix_shape(device().info()))
      GTEST_SKIP() << "needs cooperative matrices";
  }
};

TEST_P(OnMatrices, ReducedKeepsItsBoundFarOutsideHalfsRange) {
  check_hard_data({{2, 5, 4, 21}, 12, {.size = {1, 2}}}, Precision::reduced, false, 1);
  check_hard_data({{2, 5, 4, 64}, 10, same3x3}, Precision::reduced, true, 2);
}

TEST_P(OnMatrices, SplitKeepsItsBoundFarOutsideHalfsRange) {
  check_hard_data({{2, 3, 3, 256}, 10}, Precision::split, false, 2);
  check_hard_data({{2, 5, 4, 32}, 12, same3x3}, Precision::split, true, 1);
}

// Such a band multiplies the pixel past each line of a window by zero.
TEST_P(OnMatrices, AThinBandKeepsANanInsideItsWindows) {
  const Conv2dShape shape{{2, 9, 8, 3}, 8, {.size = {3, 3}, .stride = {2, 2}, .padding = {1, 1}}};
  check_hard_data(shape, Precision::reduced, true, 1);

  ConvData data = random_conv(shape, {.algorithm = Algorithm::cooperative}, true);
  for (std::size_t pixel = 0; pixel < 144; pixel += 23) data.input[3 * pixel + 1] = NAN;
  const Context context =
      with_plan({shape, true, data.options}, [](const Plan& plan) { return plan.tile.band; });
  conv2d_job(context, data, true).run_and_check(device());
}

TEST_P(OnMatrices, BandsTakeAnyStrideDilationAndPadding) {
  for (const Window& window :
       {Window{{3, 2}, {2, 1}, {4, 0}, {1, 3}}, Window{{2, 3}, {1, 2}, {0, 1}, {2, 1}}}) {
    const Conv2dShape shape{{3, 6, 7, 64}, 24, window, 2};
    const ConvData data =
        random_conv(shape, {.residual = true, .algorithm = Algorithm::cooperative}, true);
    const Context context =
        with_plan({shape, true, data.options}, [](const Plan& plan) { return plan.tile.band; });
    conv2d_job(context, data, true).run_and_check(device());
  }
}

// Where each lane holds one column of a matrix, no listed tile is wide enough for that.
TEST_P(OnMatrices, WriteOctetsOfChannelsFromTheirLanes) {
  const MatrixShape matrix = matrix_shape(device().info()).value();
  const Context context(device());
  const std::uint32_t run = lane_order(context).sum_run;
  if (run == 0) GTEST_SKIP() << "needs sums that lanes hold in runs";
  const std::uint32_t part_n = matrix.n * std::max(1U, 8 / run);
  const Plan plan{Algorithm::cooperative,
                  {2 * matrix.m, 2 * part_n, matrix.k, matrix.m, part_n, 1, 2, 1}};
  const Problem problem{{{1, 5, 7, 16}, 2 * (2 * part_n + 8), {{2, 2}, {1, 1}, {1, 0}}, 2},
                        true,
                        {.residual = true, .min = 0}};
  ASSERT_TRUE(Packer(context, problem, {device().info(), problem, plan}).makes_octets());
  const Trial trial(device(), problem);
  EXPECT_TRUE(trial.is_right(trial.build(context, plan).value()));
}

TEST(SumRuns, AreFoundInNvidiasOrderAndNotInOneThatMixesRows) {
  const MatrixShape matrix{16, 16, 16};
  std::vector<std::uint32_t> places;
  for (std::uint32_t lane = 0; lane < 32; ++lane) {
    for (const std::uint32_t offset : {0, 1, 8, 9, 128, 129, 136, 137})
      places.push_back(lane / 4 * 16 + lane % 4 * 2 + offset);
  }
  const SumRuns runs = find_sum_runs(matrix, 32, places);
  EXPECT_EQ(runs.length, 4);
  EXPECT_THAT(runs.slots,
              ::testing::ElementsAre(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));

  for (const std::size_t other : {201, 204}) {  // In the same row, and in another.
    std::vector<std::uint32_t> mixed = places;
    std::swap(mixed[200], mixed[other]);
    EXPECT_EQ(find_sum_runs(matrix, 32, mixed).length, 0);
  }
}

// The bounds grow with the sum's length much faster than real errors do, so these hold real ones.
TEST_P(OnMatrices, ErrAsLittleAsTf32AndF32) {
  ConvData data = random_conv({{1, 32, 1, 2048}, 32}, {.algorithm = Algorithm::direct}, false);
  const double in_f32 = relative_error(data, run(device(), data));

  ConvData rounded = data;
  for (std::vector<float>* values : {&rounded.input, &rounded.weights}) {
    for (float& value : *values) value = static_cast<float>(Half(value * 1024)) / 1024;
  }
  const double in_tf32 = relative_error(data, run(device(), rounded));

  data.options = {.algorithm = Algorithm::cooperative, .precision = Precision::reduced};
  EXPECT_NEAR(relative_error(data, run(device(), data)), in_tf32, in_tf32 / 20);
  data.options.precision = Precision::split;
  EXPECT_LE(relative_error(data, run(device(), data)), in_f32);
}

TEST_P(OnMatrices, AProductPacksItsSecondMatrixOnEveryRun) {
  const Gemm gemm(device(), {.m = 1, .n = 2, .k = 1}, {},
                  {.algorithm = Algorithm::cooperative, .precision = Precision::split});
  const auto b = device().buffer<float>({2, 0x1p-100F});
  const auto product = device().buffer<float>(2);
  Commands commands = device().commands();
  gemm.record(commands, device().buffer<float>({3}), b, product);
  device().submit(commands);
  EXPECT_THAT(product.read(), ::testing::ElementsAre(6, 0x3p-100F));
  b.write(std::array{0x1p100F, 0x1.0001p0F});
  device().submit(commands);
  EXPECT_THAT(product.read(), ::testing::ElementsAre(0x3p100F, 0x3.0003p0F));
}

TEST_P(Precisions, AreExactWithoutMatrixUnits) {
  if (!device().info().software && matrix_shape(device().info()))
    GTEST_SKIP() << "has matrix units";
  ConvData data = random_conv({{1, 6, 6, 16}, 16}, {}, false);
  const std::vector<float> exact = run(device(), data);
  for (const Precision precision : narrow_precisions) {
    data.options.precision = precision;
    EXPECT_EQ(run(device(), data), exact);
  }
}

TEST_P(Precisions, NeedFloat) {
  EXPECT_THAT(refusal([&] { Gemm<Half>(device(), {}, {}, {.precision = Precision::reduced}); }),
              is_invalid("the reduced precision needs float"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Precisions);
CROSSKERN_TEST_ON_EVERY_BACKEND(OnMatrices);

}  // namespace
}  // namespace crosskern::conformance
