#include <crosskern/kernels/image_conv2d.hpp>

#include "common/context.hpp"
#include "common/launch.hpp"
#include "conv2d/problem.hpp"

namespace crosskern::kernels {

using namespace detail;

namespace {

struct ImageConvArgs {
  Sampled source;
  In<std::byte> weights;
  In<std::byte> bias;
  In<std::byte> residual;
  OutImage result;
};

constexpr std::uint32_t pixels_an_invocation = 4;
constexpr std::uint32_t group_size = 64;

std::size_t layers_of(std::uint32_t channels) { return divide_up(channels, 4); }

std::size_t packed_count(const TensorShape& shape) {
  const Extent extent = packed_extent(shape);
  return count_of({extent.width, extent.height, extent.depth, 4});
}

// Where a channels-last tensor's number stands among the image's stored values.
std::size_t packed_index(const TensorShape& shape, std::size_t index) {
  const std::size_t area = std::size_t{shape.height} * shape.width;
  const std::size_t channel = index % shape.channels;
  const std::size_t pixel = index / shape.channels;
  const std::size_t slice = pixel / area * layers_of(shape.channels) + channel / 4;
  return (slice * area + pixel % area) * 4 + channel % 4;
}

std::vector<float> pack_weights(const Conv2dShape& shape, std::span<const float> weights) {
  const std::size_t inputs = shape.input.channels;
  const std::size_t taps = std::size_t{shape.window.size[0]} * shape.window.size[1];
  const std::size_t padded_inputs = round_up(inputs, 4);
  std::vector<float> packed(round_up(shape.out_channels, 4) * taps * padded_inputs);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const std::size_t out = i / (inputs * taps);
    packed[((out / 4 * taps + i % taps) * padded_inputs + i / taps % inputs) * 4 + out % 4] =
        weights[i];
  }
  return packed;
}

}  // namespace

Extent packed_extent(const TensorShape& shape) {
  require(shape.size() > 0, "an empty tensor has no image");
  return {shape.width, shape.height,
          static_cast<std::uint32_t>(shape.batch * layers_of(shape.channels))};
}

std::vector<Half> pack_channels(const TensorShape& shape, std::span<const float> tensor) {
  require(tensor.size() == shape.size(), "pack_channels: {} numbers were given, but it needs {}",
          tensor.size(), shape.size());
  std::vector<Half> texels(packed_count(shape));
  for (std::size_t i = 0; i < tensor.size(); ++i)
    texels[packed_index(shape, i)] = stored_as<Half>(tensor[i], "pack_channels: a number");
  return texels;
}

std::vector<float> unpack_channels(const TensorShape& shape, std::span<const Half> texels) {
  require(texels.size() == packed_count(shape),
          "unpack_channels: {} numbers were given, but it needs {}", texels.size(),
          packed_count(shape));
  std::vector<float> tensor(shape.size());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    tensor[i] = static_cast<float>(texels[packed_index(shape, i)]);
  }
  return tensor;
}

struct ImageConv2d::State {
  Conv2dShape shape;
  Kernel<ImageConvArgs> kernel;
  Groups grid;
  AnyBuffer weights;
  AnyBuffer bias;
};

ImageConv2d::ImageConv2d(const Context& context, const Conv2dShape& shape,
                         std::span<const float> weights, std::span<const float> bias,
                         const ImageConv2dOptions& options) {
  const Problem problem{shape, false, {.min = options.min, .max = options.max}};
  validate("ImageConv2d", problem, bias);
  require(shape.groups == 1, "ImageConv2d: {} groups were asked for; only Conv2d has groups",
          shape.groups);
  require_weights("ImageConv2d", shape, weights);
  const Device& device = context.device();
  require_short_loops(device, "ImageConv2d", problem.k(), 8);
  Variant variant{
      "image_conv2d/image_conv2d.comp", {{"HALF", 0}, {"VECTOR", 1}}, {shape_constants(shape)}};
  add_epilogue(context.device(), problem, variant);
  variant.options.constants.emplace("PIXELS", pixels_an_invocation);
  const Extent extent = packed_extent(shape.output());
  const std::uint64_t invocations =
      divide_up(extent.width, pixels_an_invocation) * extent.height * extent.depth;
  state_ = std::make_shared<State>(
      State{shape, make_kernel<ImageConvArgs>(context, variant),
            flat_grid(device, divide_up(invocations, group_size)),
            device.buffer<float>(pack_weights(shape, weights), {.label = "weights"}),
            upload_bias(device, problem, bias)});
}

void ImageConv2d::record(Commands& commands, const Image& input, const Image& output) const {
  const State& state = *state_;
  require_image("ImageConv2d: 'input'", input, packed_extent(state.shape.input), Format::rgba16f);
  require_image("ImageConv2d: 'output'", output, packed_extent(state.shape.output()),
                Format::rgba16f);
  require(input != output, "ImageConv2d: 'input' and 'output' are the same image");
  commands.dispatch(state.kernel, state.grid,
                    {input, state.weights, state.bias, state.bias, output});
}

}  // namespace crosskern::kernels
