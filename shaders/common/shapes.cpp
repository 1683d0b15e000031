#include <crosskern/kernels/conv2d.hpp>
#include <crosskern/kernels/tensor.hpp>

#include "common/launch.hpp"

namespace crosskern::kernels {

using detail::fail;
using detail::require;

namespace {

std::uint32_t positions(const Window& window, std::size_t axis, std::uint32_t length) {
  const char axis_name = axis == 0 ? 'y' : 'x';
  require(window.size[axis] > 0 && window.stride[axis] > 0 && window.dilation[axis] > 0,
          "along {}, the window's size is {}, its stride {} and its dilation {}; none may be 0",
          axis_name, window.size[axis], window.stride[axis], window.dilation[axis]);
  const std::uint64_t padded = length + std::uint64_t{2} * window.padding[axis];
  const std::uint64_t span = std::uint64_t{window.dilation[axis]} * (window.size[axis] - 1) + 1;
  require(span <= padded, "along {}, the window spans {} pixels, but the padded input has {}",
          axis_name, span, padded);
  if (padded > detail::max_count) {
    fail(Errc::limit_exceeded, "along {}, the padded input has {} pixels, over the limit of {}",
         axis_name, padded, detail::max_count);
  }
  return static_cast<std::uint32_t>((padded - span) / window.stride[axis] + 1);
}

}  // namespace

std::size_t TensorShape::size() const { return detail::count_of({batch, height, width, channels}); }

TensorShape Window::slide_over(const TensorShape& input) const {
  require(input.size() > 0, "the input is empty: {}x{}x{}x{}", input.batch, input.height,
          input.width, input.channels);
  detail::count_of({size[0], size[1]});
  return {input.batch, positions(*this, 0, input.height), positions(*this, 1, input.width),
          input.channels};
}

TensorShape Conv2dShape::output() const {
  TensorShape result = window.slide_over(input);
  require(out_channels > 0, "a convolution needs at least one output channel");
  require(groups > 0 && input.channels % groups == 0 && out_channels % groups == 0,
          "{} groups do not divide both {} input and {} output channels", groups, input.channels,
          out_channels);
  result.channels = out_channels;
  return result;
}

std::size_t Conv2dShape::weight_count() const {
  const std::uint32_t filters = output().channels;
  return detail::count_of({filters, input.channels / groups, window.size[0], window.size[1]});
}

}  // namespace crosskern::kernels
