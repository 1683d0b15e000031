// Test data, and the comparison of results.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "checks.hpp"
#include "common/launch.hpp"
#include "jobs.hpp"

namespace crosskern::conformance {
namespace {

// Knuth's 64-bit linear congruential generator, whose high bits are the good ones.
class Random {
 public:
  explicit Random(std::uint32_t seed) : state_(seed * 0x9e3779b97f4a7c15U) {}
  std::uint32_t operator()() {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>(state_ >> 32U);
  }

 private:
  std::uint64_t state_;
};

void compare(std::size_t index, double actual, const Expected& expected) {
  if (actual == expected.value || (std::isnan(actual) && std::isnan(expected.value))) return;
  if (std::isfinite(expected.value) && std::abs(actual - expected.value) <= expected.bound) return;
  throw Mismatch(fmt::format("element {} is {:.9g}, but must be {:.9g} within {:.3g}", index,
                             actual, expected.value, expected.bound));
}

}  // namespace

void Job::run_and_check(const Device& device) const {
  Commands commands = device.commands();
  record(commands);
  device.submit(commands).wait();
  check();
}

std::function<void(std::span<const float>)> judge_by(
    std::size_t count, std::size_t steps, std::function<Expected(std::size_t)> expected) {
  constexpr std::size_t most_steps = 100'000'000;
  std::size_t stride = count * (steps + 20) / most_steps + 1;
  while (std::gcd(stride, count) > 1 && count > 0) ++stride;  // It then meets every channel.
  return [=](std::span<const float> actual) {
    if (actual.size() != count) {
      throw Mismatch(fmt::format("there are {} results, but must be {}", actual.size(), count));
    }
    for (std::size_t i = 0; i < count; i += stride) compare(i, actual[i], expected(i));
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isnan(actual[i]) || i + 1 == count) compare(i, actual[i], expected(i));
    }
  };
}

std::vector<float> noise(std::size_t count, std::uint32_t seed, bool half) {
  const unsigned bits = half ? 12 : 24;
  const float step = std::ldexp(2.0F, -static_cast<int>(bits));
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> (32 - bits)) * step - 1;
  return values;
}

ConvData random_conv(const kernels::Conv2dShape& shape, const kernels::ProductOptions& options,
                     bool half) {
  return {shape,
          options,
          noise(shape.input.size(), 1, half),
          noise(shape.weight_count(), 2, half),
          noise(shape.out_channels, 3),
          noise(options.residual ? shape.output().size() : 0, 4, half)};
}

BroadcastData random_broadcast(kernels::BinaryOp op, const kernels::Dimensions& a,
                               const kernels::Dimensions& b) {
  return {op, a, b, noise(kernels::detail::count_of(a), 1), noise(kernels::detail::count_of(b), 2)};
}

Picture random_depth(std::uint32_t width, std::uint32_t height) {
  Picture depth{width, height, std::vector<float>(std::size_t{width} * height, 1)};
  Random random(width);
  for (std::size_t box = 0; box <= depth.values.size() / 500; ++box) {
    const std::size_t left = random() % width;
    const std::size_t top = random() % height;
    const std::size_t right = std::min<std::size_t>(left + 1 + random() % 16, width);
    const std::size_t bottom = std::min<std::size_t>(top + 1 + random() % 16, height);
    const float level = static_cast<float>(random() % 256) / 128;
    for (std::size_t y = top; y < bottom; ++y) {
      std::fill_n(&depth.values[y * width + left], right - left, level);
    }
  }
  return depth;
}

}  // namespace crosskern::conformance
