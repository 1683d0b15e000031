#include "saxpy.hpp"

#include <crosskern/gtest.hpp>
#include <crosskern/kernels/reduce.hpp>

class SaxpyTest : public ck::DeviceTest {};

TEST_P(SaxpyTest, AddsUpToTheRightSum) {
  const auto x = device().buffer<float>({1, 2, 3});
  const auto y = device().buffer<float>({10, 20, 30});
  const auto sum = device().buffer<float>(1);
  const ck::kernels::Reduce<float> add_up(device(), ck::kernels::Reduction::sum, {.length = 3});

  ck::Commands commands = device().commands();
  commands.dispatch(device().kernel<Saxpy>(shaders::saxpy()), ck::Threads{3},
                    {.x = x, .y = y, .alpha = 2.0F, .count = 3});
  add_up.record(commands, y, sum);
  device().submit(commands);
  EXPECT_EQ(sum.read()[0], 72);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(SaxpyTest);
