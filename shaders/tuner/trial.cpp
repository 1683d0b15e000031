#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "common/launch.hpp"
#include "conv2d/solver.hpp"
#include "support/race.hpp"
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

bool Trial::is_right(const Recorder& candidate) const {
  constexpr std::uint32_t nan_in_both_widths = 0xffffffff;
  Commands commands = device_.commands();
  candidate(commands.fill(operands_->result.as<std::uint32_t>(), nan_in_both_widths), *operands_);
  device_.submit(commands);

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

std::optional<std::size_t> Trial::fastest(const std::vector<Recorder>& candidates) const {
  std::map<std::size_t, std::function<void(Commands&)>> right;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (is_right(candidates[i]))
      right[i] = [&, i](Commands& commands) { candidates[i](commands, *operands_); };
  }
  if (right.empty()) return std::nullopt;
  const std::map<std::size_t, double> best = support::race(device_, right);
  return std::ranges::min_element(best, {}, [](const auto& entry) { return entry.second; })->first;
}

std::optional<Recorder> Trial::build(const Context& context, const Plan& plan) const try {
  const Solver solver(context, problem_, plan);
  return [solver, weights = solver.prepare(operands_->weights)](Commands& commands,
                                                                const Operands& in) {
    solver.record(commands, {in.source, weights, in.bias, in.residual, in.result});
  };
} catch (const Error& error) {
  const Errc code = error.code();
  if (code != Errc::unsupported && code != Errc::limit_exceeded && code != Errc::out_of_memory)
    throw;
  return std::nullopt;
}

}  // namespace crosskern::kernels::detail
