#include "network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace examples {
namespace {

namespace ck = crosskern;
using namespace crosskern::kernels;

constexpr std::string_view narrow_source = R"(#version 450
layout(local_size_x = 128) in;
layout(binding = 0, std430) readonly buffer Source { vec4 source[]; };
layout(binding = 1, std430) writeonly buffer Result { uvec2 result[]; };
void main() {
  uint i = gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 128 + gl_GlobalInvocationID.x;
  result[i] = uvec2(packHalf2x16(source[i].xy), packHalf2x16(source[i].zw));
})";

struct Narrow {
  ck::In<std::byte> source;
  ck::Out<std::byte> result;
};

template <class T>
class Builder {
 public:
  Builder(Context context, const Tensors& weights, Precision precision)
      : context_(std::move(context)), weights_(weights), precision_(precision) {}

  Network build(std::uint32_t batch) {
    const TensorShape shape{batch, image_side, image_side, 3};
    const auto input = context_.device().template buffer<float>(shape.size(), {.label = "input"});
    Activation x = pool(conv("conv1", "bn1", start(input, shape), 2, true));
    for (int stage = 1; stage <= 4; ++stage) {
      for (int i = 0; i == 0 || has(fmt::format("layer{}.{}.conv1", stage, i)); ++i) {
        x = block(fmt::format("layer{}.{}.", stage, i), x, stage > 1 && i == 0 ? 2 : 1);
      }
    }
    const ck::Buffer<T> logits = classify(average(x)).buffer;
    return {input,
            [steps = steps_](ck::Commands& commands) {
              for (const auto& [name, record] : steps) record(commands.label(name));
            },
            [logits] {
              const std::vector<T> values = logits.read();
              return std::vector<float>(values.begin(), values.end());
            }};
  }

 private:
  struct Activation {
    TensorShape shape;
    ck::Buffer<T> buffer;
    std::shared_ptr<const ck::Buffer<T>> lease;  // While a copy lives, the memory is in use.
  };

  [[nodiscard]] bool has(const std::string& layer) const {
    return weights_.contains(layer + ".weight");
  }

  // `length` is that of the first axis, where it is known.
  [[nodiscard]] const Tensor& tensor(const std::string& name, std::size_t rank,
                                     std::optional<std::uint32_t> length = {}) const {
    const auto found = weights_.find(name);
    if (found == weights_.end() || found->second.shape.size() != rank ||
        (length && found->second.shape[0] != *length)) {
      throw ck::Error(ck::Errc::invalid_argument,
                      fmt::format("not a ResNet: '{}' is missing or has another shape", name));
    }
    return found->second;
  }

  // Takes the memory of an activation that no later layer reads, where there is one.
  Activation allocate(const TensorShape& shape) {
    auto free = std::ranges::find_if(pool_, [&](const auto& memory) {
      return memory.use_count() == 1 && memory->size() >= shape.size();
    });
    if (free == pool_.end()) {
      free = pool_.insert(
          free, std::make_shared<const ck::Buffer<T>>(context_.device().template buffer<T>(
                    shape.size(), {.label = fmt::format("activations{}", pool_.size())})));
    }
    return {shape, (*free)->slice(0, shape.size()), *free};
  }

  template <class Launcher, class... More>
  Activation apply(const std::string& name, const Launcher& launcher, const Activation& x,
                   const TensorShape& shape, const More&... more) {
    Activation y = allocate(shape);
    steps_.emplace_back(name, [=, from = x.buffer, to = y.buffer](ck::Commands& commands) {
      launcher.record(commands, from, to, more...);
    });
    return y;
  }

  Activation start(const ck::Buffer<float>& input, const TensorShape& shape) {
    if constexpr (std::is_same_v<T, float>) {
      return {shape, input};
    } else {
      const auto narrow =
          context_.device().template kernel<Narrow>(ck::Shader::from_source(narrow_source));
      Activation x = allocate(shape);
      const ck::Threads grid{shape.size() / shape.batch / 4, shape.batch};
      steps_.emplace_back("to f16", [=, to = x.buffer](ck::Commands& commands) {
        commands.dispatch(narrow, grid, {input, to});
      });
      return x;
    }
  }

  // The batch normalization that follows is folded into the weights and a bias.
  Activation conv(const std::string& name, const std::string& norm, const Activation& x,
                  std::uint32_t stride, bool relu,
                  const std::optional<ck::Buffer<T>>& residual = {}) {
    Tensor filters = tensor(name + ".weight", 4);
    const std::uint32_t outputs = filters.shape[0];
    const auto statistic = [&](const char* what, std::size_t channel) -> double {
      return tensor(norm + what, 1, outputs).values[channel];
    };
    std::vector<float> bias(outputs);
    for (std::size_t out = 0; out < outputs; ++out) {
      const double scale =
          statistic(".weight", out) / std::sqrt(statistic(".running_var", out) + 1e-5);
      bias[out] =
          static_cast<float>(statistic(".bias", out) - scale * statistic(".running_mean", out));
      const std::size_t size = filters.values.size() / outputs;
      for (float& weight : std::span(filters.values).subspan(out * size, size)) {
        weight = static_cast<float>(weight * scale);
      }
    }
    const std::uint32_t side = filters.shape[2];
    const Conv2dShape shape{
        x.shape, outputs, {{side, side}, {stride, stride}, {side / 2, side / 2}}};
    const ProductOptions options{
        .residual = residual.has_value(), .min = relu ? 0 : -INFINITY, .precision = precision_};
    return apply(name, Conv2d<T>(context_, shape, filters.values, bias, options), x, shape.output(),
                 residual);
  }

  Activation block(const std::string& name, const Activation& x, std::uint32_t stride) {
    const auto layer = [&](int n, const Activation& from, std::uint32_t step, const auto&... add) {
      return conv(fmt::format("{}conv{}", name, n), fmt::format("{}bn{}", name, n), from, step,
                  true, add...);
    };
    const Activation shortcut =
        has(name + "downsample.0")
            ? conv(name + "downsample.0", name + "downsample.1", x, stride, false)
            : x;
    if (!has(name + "conv3")) return layer(2, layer(1, x, stride), 1, shortcut.buffer);
    const Activation narrow = layer(2, layer(1, x, 1), stride);
    return layer(3, narrow, 1, shortcut.buffer);
  }

  Activation pool(const Activation& x) {
    const Window window{{3, 3}, {2, 2}, {1, 1}};
    return apply("maxpool", Pool2d<T>(context_, Pooling::max, x.shape, window), x,
                 window.slide_over(x.shape));
  }

  Activation average(const Activation& x) {
    const auto [batch, height, width, channels] = x.shape;
    return apply("avgpool", Reduce<T>(context_, Reduction::mean, {batch, height * width, channels}),
                 x, {batch, 1, 1, channels});
  }

  Activation classify(const Activation& x) {
    const Tensor& matrix = tensor("fc.weight", 2);
    const Conv2dShape shape{x.shape, matrix.shape[0]};
    const Conv2d<T> layer(context_, shape, matrix.values, tensor("fc.bias", 1).values,
                          {.precision = precision_});
    return apply("fc", layer, x, shape.output());
  }

  Context context_;
  const Tensors& weights_;
  Precision precision_;
  std::vector<std::shared_ptr<const ck::Buffer<T>>> pool_;
  std::vector<std::pair<std::string, std::function<void(ck::Commands&)>>> steps_;
};

}  // namespace

Network build_resnet(const Context& context, const Tensors& weights, bool half, std::uint32_t batch,
                     Precision precision) {
  return half ? Builder<ck::Half>(context, weights, precision).build(batch)
              : Builder<float>(context, weights, precision).build(batch);
}

std::vector<float> network_input(const Photo& photo) {
  constexpr std::array mean{0.485, 0.456, 0.406};
  constexpr std::array deviation{0.229, 0.224, 0.225};
  const std::size_t side = std::min(photo.width, photo.height);
  const std::size_t corner = (photo.height - side) / 2 * photo.width + (photo.width - side) / 2;
  const auto first = [&](std::size_t i) { return i * side / image_side; };
  const auto end = [&](std::size_t i) { return ((i + 1) * side + image_side - 1) / image_side; };

  std::vector<float> input(std::size_t{3} * image_side * image_side);
  for (std::size_t i = 0; i < input.size(); ++i) {
    const std::size_t column = i / 3 % image_side;
    const std::size_t row = i / 3 / image_side;
    double sum = 0;
    double count = 0;
    for (std::size_t y = first(row); y < end(row); ++y) {
      for (std::size_t x = first(column); x < end(column); ++x, ++count) {
        sum += photo.rgb[3 * (corner + y * photo.width + x) + i % 3];
      }
    }
    input[i] = static_cast<float>((sum / count - mean[i % 3]) / deviation[i % 3]);
  }
  return input;
}

}  // namespace examples
