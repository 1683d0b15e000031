#include "bench/statistics.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace crosskern::bench {
namespace {

using conformance::Series;

/// Log-normal noise about `time`, in which each sample keeps most of the last one's error.
Series noisy(std::mt19937& random, double time, double spread, std::size_t count) {
  std::normal_distribution<double> normal(0, spread);
  Series series;
  double error = normal(random);
  while (series.samples.size() < count) {
    error = 0.8 * error + 0.6 * normal(random);
    series.samples.push_back(time * std::exp(error));
  }
  summarize(series);
  return series;
}

TEST(RankTest, MatchesCountingEveryArrangement) {
  constexpr unsigned total = 9;
  const auto wins = [](unsigned mask) {
    unsigned count = 0;
    for (unsigned i = 0; i < total; ++i)
      count += (mask >> i & 1U) * std::popcount(~mask & ((1U << i) - 1));
    return count;
  };
  std::vector<unsigned> masks;
  for (unsigned mask = 0; mask < 1U << total; ++mask) {
    if (std::popcount(mask) == 4) masks.push_back(mask);
  }
  for (const unsigned mask : masks) {
    std::array<std::vector<double>, 2> sides;
    for (unsigned i = 0; i < total; ++i) sides.at(mask >> i & 1U).push_back(i);
    const unsigned edge = std::min(wins(mask), 20 - wins(mask));
    const auto as_extreme =
        std::ranges::count_if(masks, [&](unsigned other) { return wins(other) <= edge; });
    EXPECT_NEAR(rank_test(sides[0], sides[1]), std::min(1.0, 2.0 * as_extreme / masks.size()),
                1e-12);
  }
}

TEST(RankTest, TiesAreNoEvidence) {
  const std::vector<double> same(10, 1.0);
  EXPECT_EQ(rank_test(same, same), 1.0);
}

TEST(Intervals, CoverTheMedianDespiteCorrelatedSamples) {
  std::mt19937 random(1);
  int covered = 0;
  for (int i = 0; i < 1000; ++i) {
    const Series series = noisy(random, 1, 0.1, 500);
    covered += series.low <= 1 && 1 <= series.high ? 1 : 0;
  }
  EXPECT_GE(covered, 950);
}

TEST(Comparison, RarelyClaimsADifferenceThatIsNotThere) {
  std::mt19937 random(2);
  int claims = 0;
  for (int i = 0; i < 1000; ++i) {
    claims += compare(noisy(random, 1, 0.1, 500), noisy(random, 1, 0.1, 500), 0).verdict !=
              "no clear difference";
  }
  EXPECT_LE(claims, 70);
}

TEST(Comparison, FindsATenthMoreWork) {
  std::mt19937 random(3);
  for (int i = 0; i < 100; ++i) {
    const Series fast = noisy(random, 1, 0.02, 200);
    const Series slow = noisy(random, 1.1, 0.02, 200);
    EXPECT_EQ(compare(fast, slow, 0.02).verdict, "slower");
    EXPECT_EQ(compare(slow, fast, 0.02).verdict, "faster");
    EXPECT_EQ(compare(fast, slow, 0.15).verdict, "no clear difference");
  }
}

TEST(Comparison, OneSampleEachProvesNothing) {
  std::mt19937 random(4);
  EXPECT_EQ(compare(noisy(random, 1, 0.01, 1), noisy(random, 9, 0.01, 1), 0).verdict,
            "no clear difference");
}

}  // namespace
}  // namespace crosskern::bench
