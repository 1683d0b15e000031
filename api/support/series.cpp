#include "support/series.hpp"

#include <span>

#include "support/timer.hpp"

namespace crosskern::support {

constexpr std::size_t max_blocks = 10;

void summarize(Series& series) {
  const std::span<const double> samples = series.samples;
  series.blocks.clear();
  if (samples.empty()) return;
  const std::size_t count = std::min(samples.size(), max_blocks);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = samples.size() * i / count;
    const auto block = samples.subspan(first, samples.size() * (i + 1) / count - first);
    series.blocks.push_back(median({block.begin(), block.end()}));
  }
  std::vector<double> sorted = series.blocks;
  std::ranges::sort(sorted);
  // By the sign test: from nine values on, the outermost two can go and 95% still holds.
  const std::size_t dropped = count >= 9 ? 1 : 0;
  series.median = median(sorted);
  series.low = sorted[dropped];
  series.high = sorted[count - 1 - dropped];
}

}  // namespace crosskern::support
