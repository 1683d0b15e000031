// Plans, the tuner and its file.
#include "tuner/tuner.hpp"

#include <unistd.h>

#include <crosskern/gtest.hpp>
#include <thread>

#include "conformance/kernels/jobs.hpp"
#include "conv2d/solver.hpp"
#include "conv2d/tiles.hpp"
#include "conv2d/tiling.hpp"
#include "refusal.hpp"
#include "support/file.hpp"
#include "tuner/tuning_file.hpp"

namespace crosskern::conformance {
namespace {

using namespace kernels;
using namespace kernels::detail;
using ::testing::HasSubstr;

constexpr Window same3x3{.size = {3, 3}, .padding = {1, 1}};
const Problem small{{{1, 6, 6, 8}, 8, same3x3}};

DeviceInfo example_gpu() {
  return {.name = "Example GPU",
          .driver = "Example driver 1.0",
          .limits = {.group_size = {128, 128, 64},  // The least that Vulkan allows.
                     .group_invocations = 128,
                     .shared_memory = 16384,
                     .storage_range = 1U << 27U}};
}

class Tuner : public DeviceTest {
 protected:
  ~Tuner() override { std::filesystem::remove(file); }

  // The plan that a launcher takes, once its result has been checked.
  std::string plan_with(bool tune) {
    const Job job =
        conv2d_job(Context(device(), {tune, file}), random_conv(small.shape, {}, false), false);
    job.run_and_check(device());
    return job.plan;
  }
  void store(const std::string& plan) {
    TuningFile(file).store(tuning_key(device().info(), small), plan);
  }

  // Just over one tile in each direction, and at least two steps for each of two splits.
  static Conv2dShape ragged_shape(const Tile& tile) {
    if (tile.k == 0) return {{1, 2 * (tile.m / 5 + 1), 9, 3}, tile.n + 8, {{3, 3}, {2, 2}, {1, 1}}};
    const std::uint32_t channels = tile.band ? 4 * tile.k : 8 * (tile.k / 20 + 1);
    return {{1, tile.m / 5 + 1, 5, channels}, tile.n + 8, same3x3};
  }

  // Each tile that the device can take, and every other one split.
  static void check_every_tile(std::span<const ListedTile> list, Algorithm algorithm, bool half) {
    const auto traits = [](const Tile& t) {
      return std::tuple(t.m, t.n, t.part_m, t.part_n, t.slices, t.stages, t.is_packed(), t.band);
    };
    std::uint32_t checked = 0;
    for (const ListedTile& listed : list) {
      const Tile& tile = listed.tile;
      const Problem problem{ragged_shape(tile), half, {.residual = true, .algorithm = algorithm}};
      const std::uint32_t splits = tile.k == 0 ? 1 : 1 + checked % 2;
      for (const Plan& plan : plans_for(device().info(), problem)) {
        const bool same_k = tile.k == 0 || plan.tile.k == tile.k;
        if (traits(plan.tile) != traits(tile) || !same_k || plan.splits != splits) continue;
        const Trial trial(device(), problem);
        EXPECT_TRUE(trial.is_right(trial.build(device(), plan).value())) << to_string(plan);
        ++checked;
      }
    }
    EXPECT_GT(checked, 4);
  }

  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("crosskern-tuning-" + std::to_string(getpid()));
};

TEST_P(Tuner, EveryRegisterTileIsRight) {
  check_every_tile(register_tiles(), Algorithm::tiled, false);
}
// Without a window, OpenGL holds the tile of the largest parts in another way.
TEST_P(Tuner, TheLargestPartsAreRightInAPlainProduct) {
  const Problem problem{{{1, 27, 5, 28}, 136}, false, {.algorithm = Algorithm::tiled}};
  const Trial trial(device(), problem);
  const Plan plan{Algorithm::tiled, {128, 128, 8, 16, 8, 1, 2}};
  EXPECT_TRUE(trial.is_right(trial.build(device(), plan).value()));
}
TEST_P(Tuner, EverySplitTileOfOnePhaseIsRight) {
  if (!matrix_shape(device().info())) GTEST_SKIP() << "needs cooperative matrices";
  const Problem problem{{{1, 14, 5, 104}, 264},
                        false,
                        {.algorithm = Algorithm::cooperative, .precision = Precision::split}};
  const Trial trial(device(), problem);
  std::uint32_t checked = 0;
  for (const Plan& plan : plans_for(device().info(), problem)) {
    if (plan.splits != 1 || Tiling(device().info(), problem, plan).blocks != plan.tile.ahead)
      continue;
    EXPECT_TRUE(trial.is_right(trial.build(device(), plan).value())) << to_string(plan);
    ++checked;
  }
  EXPECT_GT(checked, 0);
}
TEST_P(Tuner, EveryMatrixTileIsRight) {
  if (!matrix_shape(device().info())) GTEST_SKIP() << "needs cooperative matrices";
  check_every_tile(matrix_tiles(), Algorithm::cooperative, true);
}

TEST_P(Tuner, StoresWhatItMeasuredAndKeepsOtherLines) {
  TuningFile(file).store("another device\tanother problem", "direct");
  const std::string tuned = plan_with(true);
  const std::string text = support::read_text(file);
  EXPECT_THAT(text, HasSubstr(tuning_key(device().info(), small) + "\t" + tuned + "\n"));
  EXPECT_THAT(text, HasSubstr("another device\tanother problem\tdirect\n"));
}

TEST_P(Tuner, AStoredPlanBeatsTheEstimateAndIsNotMeasuredAgain) {
  const std::string unlikely = to_string(plans_for(device().info(), small).back());
  EXPECT_NE(plan_with(false), unlikely);
  EXPECT_FALSE(std::filesystem::exists(file));
  store(unlikely);
  EXPECT_EQ(plan_with(false), unlikely);
  EXPECT_EQ(plan_with(true), unlikely);
}

TEST_P(Tuner, SaysThatAStoredPlanIsGoneOrDamaged) {
  const std::string estimated = plan_with(false);
  store("tiled tile=0x0x0 part=0x0 slices=0 stages=0 splits=0");
  support::write_file(file, support::read_text(file) + "half a li");
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(plan_with(false), estimated);
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              HasSubstr(file.string() + ": the plan 'tiled tile=0x0x0"));
}

TEST_P(Tuner, LeavesAnotherKindOfFileAlone) {
  support::write_file(file, "crosskern-tuning 2\n");
  EXPECT_THAT(refusal([&] { plan_with(true); }), is_invalid(file.string() + ":1:"));
  EXPECT_EQ(support::read_text(file), "crosskern-tuning 2\n");
}

TEST_P(Tuner, PicksTheRightCandidateOverFasterWrongOnes) {
  const Trial trial(device(), small);
  const Recorder right = trial.build(device(), {}).value();
  const Recorder clamped =
      std::bind_front(&Solver::record, Solver(device(), {small.shape, false, {.min = 0}}, {}));
  const Recorder idle = [](Commands&, const Operands&) {};
  EXPECT_EQ(trial.fastest({clamped, right, idle}), 1);
  EXPECT_EQ(trial.fastest({clamped, idle}), std::nullopt);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Tuner);

TEST(TuningFile, ReadsVersion1) {
  const auto stored =
      TuningFile("conformance/kernels/tests/tuning-1.tsv").find(tuning_key(example_gpu(), small));
  EXPECT_EQ(stored, to_string(Plan{Algorithm::tiled, {32, 32, 32, 4, 4, 2, 2}, 3}));
}

TEST(TuningFile, KeepsAPlanAcrossVersionsOfLinux) {
  const std::filesystem::path path =
      ::testing::TempDir() + "crosskern-linux-" + std::to_string(getpid());
  support::write_file(
      path, "crosskern-tuning 1\ngl, GPU (navi21, DRM 3.49, 6.1.0), Mesa 25\tshape\tplan\n");
  TuningFile table(path);
  std::filesystem::remove(path);
  EXPECT_EQ(table.find("gl, GPU (navi21, DRM 3.57, 6.8.2), Mesa 25\tshape"), "plan");
  EXPECT_EQ(table.find("gl, GPU (navi31, DRM 3.49, 6.1.0), Mesa 25\tshape"), std::nullopt);
}

TEST(TuningFile, KeepsThePlansOfAllWritersAndSkipsZeroBytes) {
  const std::filesystem::path path =
      ::testing::TempDir() + "crosskern-writers-" + std::to_string(getpid());
  support::write_file(path, "crosskern-tuning 1\nold\tshape\tplan\n" + std::string(100, '\0'));
  std::vector<std::jthread> writers;
  for (int i = 0; i < 8; ++i) {
    writers.emplace_back([&, i] {
      for (int j = 0; j < 8; ++j)
        TuningFile(path).store("new\t" + std::to_string(8 * i + j), "plan");
    });
  }
  writers.clear();
  TuningFile table(path);
  std::filesystem::remove(path);
  EXPECT_EQ(table.find("old\tshape"), "plan");
  for (int i = 0; i < 64; ++i) EXPECT_EQ(table.find("new\t" + std::to_string(i)), "plan");
}

TEST(Plans, ExistWithinTheSmallestLimits) {
  const Problem problem{{{32, 56, 56, 64}, 64, same3x3}, true};
  const std::vector<Plan> plans = plans_for(example_gpu(), problem);
  EXPECT_EQ(plans.front().algorithm, Algorithm::tiled);
  for (const Plan& plan : plans) {
    if (plan.algorithm == Algorithm::direct) continue;
    const Tiling tiling(example_gpu(), problem, plan);
    EXPECT_LE(tiling.threads, 128);
    EXPECT_LE(tiling.shared_bytes, 16384);
  }
}

TEST(Plans, LeaveWinogradOutWhereItsBuffersCannotBeBound) {
  const Problem problem{{{32, 28, 28, 128}, 128, same3x3}, false};
  const auto has_winograd = [&](std::uint32_t storage_buffers) {
    DeviceInfo device = example_gpu();
    device.limits.storage_buffers = storage_buffers;
    return std::ranges::any_of(plans_for(device, problem),
                               [](const Plan& plan) { return plan.winograd_unit() != 0; });
  };
  EXPECT_TRUE(has_winograd(7));
  EXPECT_FALSE(has_winograd(6));
}

DeviceInfo named_gpu(const std::string& name, std::uint32_t lanes, MatrixShape matrix) {
  return {.name = name,
          .subgroup_size = 32,
          .min_subgroup_size = lanes,
          .features = {Feature::cooperative_matrix, Feature::subgroup_size_control},
          .matrix_shapes = {matrix},
          .limits = {.group_size = {1024, 1024, 1024},
                     .group_invocations = 1024,
                     .shared_memory = 65536,
                     .storage_range = 1U << 30U,
                     .storage_buffers = 16}};
}

// Intel's compiler spills with 8x8 sums an invocation.
TEST(Plans, SuitIntelsRegistersAndLeaveImitatedMatricesOut) {
  const DeviceInfo arc = named_gpu("Intel(R) Arc(tm) A770 Graphics (DG2)", 8, {8, 8, 16});
  const DeviceInfo iris = named_gpu("Intel(R) Iris(R) Xe Graphics (TGL GT2)", 8, {8, 8, 16});
  const Problem halves{{{32, 28, 28, 128}, 128, same3x3}, true};
  const Plan on_arc = plans_for(arc, halves).front();
  const Plan on_iris = plans_for(iris, halves).front();
  EXPECT_EQ(on_arc.algorithm, Algorithm::cooperative);
  EXPECT_LE(on_arc.tile.part_m * on_arc.tile.part_n, 32 * 8);
  EXPECT_EQ(on_iris.algorithm, Algorithm::tiled);
  EXPECT_LE(on_iris.tile.part_m * on_iris.tile.part_n, 8 * 4);
}

TEST(Plans, DoNotDependOnWhetherAmdTellsItsComputeUnits) {
  const DeviceInfo silent = named_gpu("AMD Radeon RX 7900 XTX", 32, {16, 16, 16});
  DeviceInfo telling = silent;
  telling.compute_units = 96;
  const Problem problem{{{1, 14, 14, 1024}, 256}};
  EXPECT_EQ(to_string(plans_for(silent, problem).front()),
            to_string(plans_for(telling, problem).front()));
}

TEST(Plans, NameTheMissingFeature) {
  const Error error = refusal([] {
    plans_for(example_gpu(), {small.shape, true, {.algorithm = Algorithm::cooperative}});
  });
  EXPECT_EQ(error.code(), Errc::unsupported);
  EXPECT_THAT(error.what(), HasSubstr("cooperative_matrix"));
}

}  // namespace
}  // namespace crosskern::conformance
