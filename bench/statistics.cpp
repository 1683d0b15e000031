#include "bench/statistics.hpp"

#include <algorithm>
#include <numeric>
#include <vector>
#include "support/timer.hpp"

namespace crosskern::bench {
namespace {

constexpr double tail = 0.025;

/// P(U <= u) for each u, where U counts the pairs in which one of m values beats one of n.
std::vector<double> rank_distribution(std::size_t m, std::size_t n) {
  // The counts are the coefficients of the Gaussian binomial, built one factor at a time.
  std::vector<double> ways(m * n + 1);
  ways[0] = 1;
  for (std::size_t i = 1; i <= m; ++i) {
    for (std::size_t u = ways.size(); u-- > n + i;) ways[u] -= ways[u - n - i];
    for (std::size_t u = i; u < ways.size(); ++u) ways[u] += ways[u - i];
  }
  std::partial_sum(ways.begin(), ways.end(), ways.begin());
  const double total = ways.back();
  for (double& share : ways) share /= total;
  return ways;
}

}  // namespace

double rank_test(std::span<const double> a, std::span<const double> b) {
  std::size_t at_most = 0;
  std::size_t at_least = 0;
  for (const double x : a) {
    for (const double y : b) {
      at_most += x <= y ? 1 : 0;
      at_least += x >= y ? 1 : 0;
    }
  }
  return std::min(1.0, 2 * rank_distribution(a.size(), b.size())[std::min(at_most, at_least)]);
}

conformance::Versus compare(const conformance::Series& baseline, const conformance::Series& other,
                            double allowance) {
  // Hodges and Lehmann's interval: the ratios of all pairs, less as many as the rank test allows.
  std::vector<double> ratios;
  for (const double before : baseline.blocks) {
    for (const double after : other.blocks) ratios.push_back(after / before);
  }
  std::ranges::sort(ratios);
  const std::vector<double> shares = rank_distribution(baseline.blocks.size(), other.blocks.size());
  std::size_t dropped = 0;
  while (shares[dropped + 1] <= tail) ++dropped;

  conformance::Versus versus{.ratio = other.median / baseline.median,
                             .p_value = rank_test(baseline.blocks, other.blocks),
                             .verdict = "no clear difference"};
  versus.low = std::min(versus.ratio, ratios[dropped]) / (1 + allowance);
  versus.high = std::max(versus.ratio, ratios[ratios.size() - 1 - dropped]) * (1 + allowance);
  if (versus.p_value <= 2 * tail && versus.low > 1) versus.verdict = "slower";
  if (versus.p_value <= 2 * tail && versus.high < 1) versus.verdict = "faster";
  return versus;
}

}  // namespace crosskern::bench
