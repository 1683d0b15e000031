#include "reference.hpp"

#include <algorithm>
#include <cmath>

namespace crosskern::conformance {

using namespace kernels;

namespace {

double lesser(double a, double b) { return std::isnan(a) || a < b ? a : b; }
double greater(double a, double b) { return std::isnan(a) || a > b ? a : b; }

void add(Exact& sum, double term) {
  sum.value += term;
  sum.magnitude += std::abs(term);
}

// Calls visit(tap, input pixel) for each tap of an output pixel's window that is not padding.
template <class Visit>
void for_each_tap(const TensorShape& input, const TensorShape& output, const Window& window,
                  std::int64_t pixel, const Visit& visit) {
  const std::int64_t out_x = pixel % output.width;
  const std::int64_t out_y = pixel / output.width % output.height;
  const std::int64_t image = pixel / output.width / output.height;
  for (std::int64_t ky = 0; ky < window.size[0]; ++ky) {
    for (std::int64_t kx = 0; kx < window.size[1]; ++kx) {
      const std::int64_t y = out_y * window.stride[0] - window.padding[0] + ky * window.dilation[0];
      const std::int64_t x = out_x * window.stride[1] - window.padding[1] + kx * window.dilation[1];
      if (y < 0 || x < 0 || y >= input.height || x >= input.width) continue;
      visit(ky * window.size[1] + kx, (image * input.height + y) * input.width + x);
    }
  }
}

struct Offset {
  std::int64_t x;
  std::int64_t y;
};

// Whether something within reach of pixel (x, y) casts over it in this direction.
bool shaded(const Picture& depth, std::int64_t x, std::int64_t y, Offset direction) {
  const auto at = [&](std::int64_t px, std::int64_t py) {
    return depth.values[std::clamp<std::int64_t>(py, 0, depth.height - 1) * depth.width +
                        std::clamp<std::int64_t>(px, 0, depth.width - 1)];
  };
  for (std::int64_t back = 0; back <= 3; ++back) {
    for (std::int64_t side = -3; side <= 3; ++side) {
      const std::int64_t px = x - back * direction.x + side * direction.y;
      const std::int64_t py = y - back * direction.y + side * direction.x;
      if (at(px, py) < at(px + direction.x, py + direction.y)) return true;
    }
  }
  return false;
}

}  // namespace

Exact conv2d_at(const ConvData& data, const TensorShape& output, std::size_t index) {
  const Conv2dShape& shape = data.shape;
  const std::size_t channel = index % output.channels;
  const std::size_t inputs = shape.input.channels / shape.groups;
  const std::size_t first = channel / (output.channels / shape.groups) * inputs;
  const std::size_t taps = std::size_t{shape.window.size[0]} * shape.window.size[1];
  Exact sum;
  for_each_tap(shape.input, output, shape.window,
               static_cast<std::int64_t>(index / output.channels),
               [&](std::size_t tap, std::size_t pixel) {
                 for (std::size_t c = 0; c < inputs; ++c) {
                   add(sum, double{data.input[pixel * shape.input.channels + first + c]} *
                                data.weights[(channel * inputs + c) * taps + tap]);
                 }
               });
  if (!data.bias.empty()) add(sum, data.bias[channel]);
  if (data.options.residual) add(sum, data.residual[index]);
  sum.value = lesser(greater(sum.value, data.options.min), data.options.max);
  return sum;
}

Exact pool2d_at(Pooling pooling, const TensorShape& shape, const Window& window,
                const std::vector<float>& input, std::size_t index) {
  const double taps = static_cast<double>(window.size[0]) * window.size[1];
  Exact average;
  double largest = -HUGE_VAL;
  for_each_tap(shape, window.slide_over(shape), window,
               static_cast<std::int64_t>(index / shape.channels),
               [&](std::size_t /*tap*/, std::size_t pixel) {
                 const double value = input[pixel * shape.channels + index % shape.channels];
                 add(average, value / taps);
                 largest = greater(largest, value);
               });
  return pooling == Pooling::average ? average : Exact{largest};
}

Exact reduce_at(Reduction reduction, const ReduceShape& shape, const std::vector<float>& input,
                std::size_t index) {
  Exact sum;
  double least = HUGE_VAL;
  double largest = -HUGE_VAL;
  for (std::size_t i = 0; i < shape.length; ++i) {
    const double value =
        input[(index / shape.inner * shape.length + i) * shape.inner + index % shape.inner];
    add(sum, reduction == Reduction::mean ? value / shape.length : value);
    least = lesser(least, value);
    largest = greater(largest, value);
  }
  return reduction == Reduction::min   ? Exact{least}
         : reduction == Reduction::max ? Exact{largest}
                                       : sum;
}

double broadcast_at(const BroadcastData& data, std::size_t index) {
  std::size_t in_a = 0;
  std::size_t in_b = 0;
  std::size_t a_stride = 1;
  std::size_t b_stride = 1;
  auto a = data.a_dimensions.rbegin();
  auto b = data.b_dimensions.rbegin();
  while (index > 0) {
    const std::size_t a_size = a == data.a_dimensions.rend() ? 1 : *a++;
    const std::size_t b_size = b == data.b_dimensions.rend() ? 1 : *b++;
    in_a += index % a_size * a_stride;
    in_b += index % b_size * b_stride;
    index /= std::max(a_size, b_size);
    a_stride *= a_size;
    b_stride *= b_size;
  }
  const double x = data.a[in_a];
  const double y = data.b[in_b];
  switch (data.op) {
    case BinaryOp::add: return x + y;
    case BinaryOp::sub: return x - y;
    case BinaryOp::mul: return x * y;
    case BinaryOp::div: return x / y;
    case BinaryOp::min: return lesser(x, y);
    case BinaryOp::max: return greater(x, y);
  }
  return NAN;
}

Exact luminance_at(const Picture& rgba, std::size_t tile) {
  const std::size_t across = (rgba.width + 7) / 8;
  const std::size_t left = tile % across * 8;
  const std::size_t top = tile / across * 8;
  Exact sum;
  for (std::size_t y = top; y < std::min<std::size_t>(top + 8, rgba.height); ++y) {
    for (std::size_t x = left; x < std::min<std::size_t>(left + 8, rgba.width); ++x) {
      const float* pixel = &rgba.values[(y * rgba.width + x) * 4];
      add(sum, 0.298912 * pixel[0]);
      add(sum, 0.586611 * pixel[1]);
      add(sum, 0.114478 * pixel[2]);
    }
  }
  return sum;
}

std::uint8_t ssdo_at(const Picture& depth, std::size_t index) {
  const std::size_t across = (depth.width + 3) / 4;
  const auto left = static_cast<std::int64_t>(index / 4 % across * 4);
  const auto y = static_cast<std::int64_t>(index / 4 / across * 4 + index % 4);
  unsigned bits = 0;
  for (std::int64_t x = left + 3; x >= left; --x) {
    const bool vertical = shaded(depth, x, y, {0, -1}) || shaded(depth, x, y, {0, 1});
    const bool horizontal = shaded(depth, x, y, {-1, 0}) || shaded(depth, x, y, {1, 0});
    bits = bits * 4 + (horizontal ? 2 : 0) + (vertical ? 1 : 0);
  }
  return static_cast<std::uint8_t>(bits);
}

}  // namespace crosskern::conformance
