#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "tuner/tuner.hpp"

namespace crosskern::kernels::detail {
namespace {

constexpr std::size_t sample_count = 2048;
constexpr std::int8_t range = 64;

// Numbers in [-1, 1] that f16 holds exactly, as multiples of 1 / range.
using Numbers = std::vector<std::int8_t>;

Numbers random_numbers(std::size_t count, std::minstd_rand& random) {
  Numbers numbers(round_up(count, 4));
  for (std::int8_t& n : numbers) n = static_cast<std::int8_t>(random() % (2 * range + 1) - range);
  return numbers;
}

double value_of(std::int8_t number) { return static_cast<double>(number) / range; }

template <class T>
AnyBuffer upload(const Device& device, const Numbers& numbers) {
  std::vector<T> table;
  for (std::int8_t n = -range; n <= range; ++n) table.push_back(T(value_of(n)));
  std::vector<T> values(numbers.size());
  std::ranges::transform(numbers, values.begin(), [&](std::int8_t n) { return table[n + range]; });
  return device.buffer<T>(values);
}

double product_at(const Conv2dShape& shape, const Numbers& source, const Numbers& weights,
                  std::size_t index) {
  const auto& [input, out_channels, window, groups] = shape;
  const TensorShape output = shape.output();
  const std::size_t channel = index % out_channels;
  const std::size_t pixel = index / out_channels;
  const std::size_t inputs = input.channels / groups;
  const std::size_t first_input = channel / (out_channels / groups) * inputs;
  double sum = 0;
  for (std::size_t tap = 0; tap < std::size_t{window.size[0]} * window.size[1]; ++tap) {
    // Padding before the image wraps to a large number.
    const std::size_t y = pixel / output.width % output.height * window.stride[0] +
                          tap / window.size[1] * window.dilation[0] - window.padding[0];
    const std::size_t x = pixel % output.width * window.stride[1] +
                          tap % window.size[1] * window.dilation[1] - window.padding[1];
    if (y >= input.height || x >= input.width) continue;
    const std::size_t at =
        (pixel / output.width / output.height * input.height + y) * input.width + x;
    for (std::size_t c = 0; c < inputs; ++c) {
      sum += value_of(source[at * input.channels + first_input + c]) *
             value_of(weights[(tap * inputs + c) * out_channels + channel]);
    }
  }
  return sum;
}

double seconds_a_run(const Device& device, const std::function<void(Commands&)>& record, int runs) {
  const bool timestamps = device.has(Feature::timestamps);
  Commands commands = device.commands();
  if (timestamps) commands.timestamp();
  for (int run = 0; run < runs; ++run) record(commands);
  if (timestamps) commands.timestamp();
  double best = INFINITY;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const Submission submission = device.submit(commands);
    submission.wait();
    const Seconds wall = std::chrono::steady_clock::now() - start;
    best = std::min(best, (timestamps ? submission.timestamps().back() : wall).count());
  }
  return best / runs;
}

}  // namespace

Trial::Trial(const Device& device, const Problem& problem) : device_(device), problem_(problem) {
  const Conv2dShape& shape = problem.shape;
  const ProductOptions& options = problem.options;
  const std::size_t count = shape.output().size();
  std::minstd_rand random;
  const Numbers source = random_numbers(shape.input.size(), random);
  const Numbers weights = random_numbers(shape.weight_count(), random);
  const Numbers bias = random_numbers(shape.out_channels, random);
  const Numbers residual = random_numbers(options.residual ? count : 1, random);

  // Far above any rounding, Winograd's included, and far below the effect of one lost step.
  const double sum_tolerance = 1e-3 * std::sqrt(static_cast<double>(problem.k()));
  for (std::size_t i = 0; i < std::min(count, sample_count); ++i) {
    const std::size_t index = count <= sample_count ? i : i == 0 ? count - 1 : random() % count;
    const double sum = product_at(shape, source, weights, index) +
                       value_of(bias[index % shape.out_channels]) +
                       (options.residual ? value_of(residual[index]) : 0);
    const double value = std::clamp<double>(sum, options.min, options.max);
    samples_.push_back({index, value, sum_tolerance + std::abs(value) / 512});
  }
  const auto to_device = problem.half ? upload<Half> : upload<float>;
  operands_ = {to_device(device, source), to_device(device, weights), upload<float>(device, bias),
               to_device(device, residual),
               device.buffer<float>(problem.half ? divide_up(count, 2) : count)};
}

// Every output was written, and the samples match the CPU.
bool Trial::is_right() const {
  const auto judge = [&](const auto& values, const auto& is_nan) {
    const auto written = std::span(values).first(problem_.shape.output().size());
    return std::ranges::none_of(written, is_nan) &&
           std::ranges::all_of(samples_, [&](const Sample& sample) {
             const auto actual = static_cast<float>(values[sample.index]);
             return std::abs(actual - sample.value) <= sample.tolerance;
           });
  };
  if (problem_.half) {
    return judge(operands_->result.as<Half>().read(),
                 [](Half value) { return (value.bits() & 0x7fffU) > 0x7c00U; });
  }
  return judge(operands_->result.as<float>().read(), [](float value) { return std::isnan(value); });
}

std::optional<double> Trial::measure(const Recorder& candidate) const {
  constexpr std::uint32_t nan_in_both_widths = 0xffffffff;
  const auto record = [&](Commands& commands) { candidate(commands, *operands_); };
  Commands first = device_.commands();
  record(first.fill(operands_->result.as<std::uint32_t>(), nan_in_both_widths));
  device_.submit(first);
  if (!is_right()) return std::nullopt;

  // Short work is timed in a row of runs, as a network has it.
  constexpr double long_enough = 500e-6;
  const double once = seconds_a_run(device_, record, 1);
  if (once >= long_enough) return once;
  return seconds_a_run(device_, record, static_cast<int>(long_enough / std::max(once, 10e-6)) + 1);
}

std::optional<double> Trial::measure(const Context& context, const Plan& plan) const try {
  const Solver solver(context, problem_, plan);
  const AnyBuffer weights = solver.prepare(operands_->weights);
  return measure([&](Commands& commands, const Operands& in) {
    solver.record(commands, {in.source, weights, in.bias, in.residual, in.result});
  });
} catch (const Error& error) {
  const Errc code = error.code();
  if (code != Errc::unsupported && code != Errc::limit_exceeded && code != Errc::out_of_memory)
    throw;
  return std::nullopt;
}

}  // namespace crosskern::kernels::detail
