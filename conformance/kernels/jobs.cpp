#include "jobs.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

namespace crosskern::conformance {

using namespace kernels;

namespace {

constexpr double rounding = 0x1p-24;  // The most that one f32 operation loses, relatively.

template <class T>
std::shared_ptr<const T> keep(T value) {
  return std::make_shared<const T>(std::move(value));
}

template <class T>
Buffer<T> upload(const Site& site, const std::vector<float>& values) {
  Buffer<T> buffer = site.buffer<T>(values.size());
  if constexpr (std::is_same_v<T, float>) {
    buffer.write(values);
  } else {
    buffer.write(std::vector<Half>(values.begin(), values.end()));
  }
  return buffer;
}

template <class T>
Buffer<T> poisoned(const Site& site, std::size_t count) {
  Buffer<T> buffer = site.buffer<T>(count);
  site.device().submit(site.device().commands().fill(buffer, T(NAN)));
  return buffer;
}

template <class T>
std::function<std::vector<float>()> reader(const Buffer<T>& buffer) {
  return [buffer] {
    if constexpr (std::is_same_v<T, float>) {
      return buffer.read();
    } else {
      const std::vector<Half> values = buffer.read();
      return std::vector<float>(values.begin(), values.end());
    }
  };
}

// A driver may round to f16 in either direction, and flush its subnormals.
Expected stored_as(bool half, double value, double bound) {
  return {value, half ? bound + (std::abs(value) + bound) * 0x1p-10 + 0x1p-14 : bound};
}

// Winograd's error scales with the largest input and with each filter's whole weight.
std::vector<double> winograd_bounds(const ConvData& data, Algorithm algorithm) {
  std::vector<double> bounds(data.shape.out_channels);
  if (algorithm != Algorithm::winograd2 && algorithm != Algorithm::winograd4) return bounds;
  double largest = 0;
  for (const float value : data.input) largest = std::max<double>(largest, std::abs(value));
  const double scale = largest * (algorithm == Algorithm::winograd2 ? 0x1p-21 : 0x1p-17);
  const std::size_t filter = data.weights.size() / bounds.size();
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    bounds[i / filter] += scale * std::abs(data.weights[i]);
  }
  return bounds;
}

// How many times `rounding` an output may lose, of the sum of its terms' magnitudes.
double roundings_of(const ConvData& data, Algorithm algorithm, std::size_t terms) {
  const auto count = static_cast<double>(terms);
  if (algorithm != Algorithm::cooperative) return count + 3;
  if (data.options.precision == Precision::split) return count + 90;
  const bool reduced = data.options.precision == Precision::reduced;
  return 2 * (count + 3) + (reduced ? (0x1p-10 + 0x1p-12) / rounding : 0);
}

std::uint32_t matrix_products(Algorithm algorithm, const ProductOptions& options) {
  return algorithm != Algorithm::cooperative ? 0 : options.precision == Precision::split ? 3 : 1;
}

auto conv_judge(ConvData given, Algorithm algorithm, bool half) {
  const auto data = keep(std::move(given));
  const TensorShape output = data->shape.output();
  const std::size_t terms = data->weights.size() / output.channels;
  const double roundings = roundings_of(*data, algorithm, terms);
  return judge_by(
      output.size(), terms, [=, extra = winograd_bounds(*data, algorithm)](std::size_t i) {
        const Exact exact = conv2d_at(*data, output, i);
        const double bound = roundings * rounding * exact.magnitude + extra[i % output.channels];
        return stored_as(half, exact.value, bound);
      });
}

template <class T>
std::optional<Buffer<T>> upload_residual(const Site& site, const ConvData& data) {
  return data.options.residual ? std::optional(upload<T>(site, data.residual)) : std::nullopt;
}

template <class T>
Job conv2d_as(const Site& site, ConvData data) {
  const Conv2d<T> conv(site.context, data.shape, data.weights, data.bias, data.options);
  const Buffer<T> input = upload<T>(site, data.input);
  const Buffer<T> output = poisoned<T>(site, data.shape.output().size());
  const auto residual = upload_residual<T>(site, data);
  const std::uint32_t products = matrix_products(conv.algorithm(), data.options);
  return {[=](Commands& commands) { conv.record(commands, input, output, residual); },
          reader(output), conv_judge(std::move(data), conv.algorithm(), std::is_same_v<T, Half>),
          conv.plan(), products};
}

template <class T>
Job gemm_as(const Site& site, const GemmShape& shape, const ProductOptions& options) {
  constexpr bool half = std::is_same_v<T, Half>;
  ConvData data = random_conv({{1, 1, shape.m, shape.k}, shape.n}, options, half);
  std::vector<float> transposed(data.weights.size());
  for (std::size_t i = 0; i < transposed.size(); ++i) {
    transposed[i] = data.weights[i % shape.n * shape.k + i / shape.n];
  }
  const Gemm<T> gemm(site.context, shape, data.bias, options);
  const Buffer<T> a = upload<T>(site, data.input);
  const Buffer<T> b = upload<T>(site, transposed);
  const Buffer<T> output = poisoned<T>(site, std::size_t{shape.m} * shape.n);
  const auto residual = upload_residual<T>(site, data);
  return {[=](Commands& commands) { gemm.record(commands, a, b, output, residual); },
          reader(output), conv_judge(std::move(data), gemm.algorithm(), half), gemm.plan(),
          matrix_products(gemm.algorithm(), options)};
}

// For Pool2d and Reduce.
template <template <Element> class Launcher, class T, class... Args>
Job one_input_job(const Site& site, const std::vector<float>& values, std::size_t outputs,
                  const Args&... args) {
  const Launcher<T> launcher(site.context, args...);
  const Buffer<T> input = upload<T>(site, values);
  const Buffer<T> output = poisoned<T>(site, outputs);
  return {[=](Commands& commands) { launcher.record(commands, input, output); }, reader(output)};
}

// A sum passes through at most 32 additions in a row and a tree of 6 in each of 5 passes.
constexpr double reduce_roundings = 200;

}  // namespace

Job conv2d_job(const Site& site, ConvData data, bool half) {
  return (half ? conv2d_as<Half> : conv2d_as<float>)(site, std::move(data));
}

Job gemm_job(const Site& site, const GemmShape& shape, const ProductOptions& options, bool half) {
  return (half ? gemm_as<Half> : gemm_as<float>)(site, shape, options);
}

Job image_conv2d_job(const Site& site, ConvData data) {
  const TensorShape in_shape = data.shape.input;
  const TensorShape out_shape = data.shape.output();
  const ImageConv2d conv(site.context, data.shape, data.weights, data.bias,
                         {data.options.min, data.options.max});
  const Image input = site.device().image(Format::rgba16f, packed_extent(in_shape));
  const Image output = site.device().image(Format::rgba16f, packed_extent(out_shape));
  input.write(pack_channels(in_shape, data.input));
  output.write(std::vector(output.size_bytes() / sizeof(Half), Half(NAN)));
  return {[=](Commands& commands) { conv.record(commands, input, output); },
          [=] { return unpack_channels(out_shape, output.read<Half>()); },
          conv_judge(std::move(data), Algorithm::direct, true)};
}

Job pool2d_job(const Site& site, Pooling pooling, const TensorShape& shape, const Window& window,
               std::vector<float> input, bool half) {
  const std::size_t count = window.slide_over(shape).size();
  const std::size_t taps = std::size_t{window.size[0]} * window.size[1];
  Job job = half ? one_input_job<Pool2d, Half>(site, input, count, pooling, shape, window)
                 : one_input_job<Pool2d, float>(site, input, count, pooling, shape, window);
  job.judge = judge_by(count, taps + 100, [=, kept = keep(std::move(input))](std::size_t i) {
    const Exact exact = pool2d_at(pooling, shape, window, *kept, i);
    return stored_as(half && pooling == Pooling::average, exact.value,
                     static_cast<double>(taps + 5) * rounding * exact.magnitude);
  });
  return job;
}

Job reduce_job(const Site& site, Reduction reduction, const ReduceShape& shape,
               std::vector<float> input, bool half) {
  const std::size_t count = std::size_t{shape.outer} * shape.inner;
  const bool sums = reduction == Reduction::sum || reduction == Reduction::mean;
  Job job = half ? one_input_job<Reduce, Half>(site, input, count, reduction, shape)
                 : one_input_job<Reduce, float>(site, input, count, reduction, shape);
  job.judge = judge_by(count, shape.length, [=, kept = keep(std::move(input))](std::size_t i) {
    const Exact exact = reduce_at(reduction, shape, *kept, i);
    const double roundings = std::min(reduce_roundings, shape.length + 2.0);
    return stored_as(half && sums, exact.value, roundings * rounding * exact.magnitude);
  });
  return job;
}

Job broadcast_job(const Site& site, BroadcastData data) {
  const Broadcast broadcast(site.context, data.op, data.a_dimensions, data.b_dimensions);
  std::size_t count = 1;
  for (const std::uint32_t size : broadcast.output_dimensions()) count *= size;
  const Buffer<float> a = upload<float>(site, data.a);
  const Buffer<float> b = upload<float>(site, data.b);
  const Buffer<float> output = poisoned<float>(site, count);
  // Both APIs allow a quotient to be 2.5 ULP off. The other results are rounded correctly.
  const double relative = data.op == BinaryOp::div ? 6 * rounding : 0;
  return {[=](Commands& commands) { broadcast.record(commands, a, b, output); }, reader(output),
          judge_by(count, 40, [=, kept = keep(std::move(data))](std::size_t i) {
            const double value = static_cast<float>(broadcast_at(*kept, i));
            return Expected{value, relative * std::abs(value)};
          })};
}

Job luminance_job(const Site& site, Picture rgba, LuminanceForm form) {
  const Image image = site.device().image(Format::rgba32f, {rgba.width, rgba.height});
  image.write(rgba.values);
  const Luminance luminance(site.context, image.extent(), form);
  const std::size_t tiles = std::size_t{(rgba.width + 7) / 8} * ((rgba.height + 7) / 8);
  const Buffer<float> sums = poisoned<float>(site, tiles);
  const Buffer<float> mean = poisoned<float>(site, 1);
  const auto expected = [tiles, kept = keep(std::move(rgba))](std::size_t i) {
    constexpr double tile_roundings = 20;
    if (i < tiles) {
      const Exact exact = luminance_at(*kept, i);
      return Expected{exact.value, tile_roundings * rounding * exact.magnitude};
    }
    const double pixels = static_cast<double>(kept->width) * kept->height;
    Expected total;
    for (std::size_t tile = 0; tile < tiles; ++tile) {
      const Exact exact = luminance_at(*kept, tile);
      total.value += exact.value / pixels;
      total.bound += (tile_roundings + reduce_roundings) * rounding * exact.magnitude / pixels;
    }
    return total;
  };
  return {[=](Commands& commands) { luminance.record(commands, image, sums, mean); },
          [=] {
            std::vector<float> values = sums.read();
            values.push_back(mean.read()[0]);
            return values;
          },
          judge_by(tiles + 1, 200, expected)};
}

Job ssdo_job(const Site& site, Picture depth, SsdoRecorder record) {
  if (!record) record = std::bind_front(&SsdoMasks::record, SsdoMasks(site.context));
  const Image image = site.device().image(Format::r32f, {depth.width, depth.height});
  const Image masks = site.device().image(Format::rgba8, SsdoMasks::mask_extent(image.extent()));
  image.write(depth.values);
  constexpr std::uint8_t unlikely_mask = 0x66;
  masks.write(std::vector(masks.size_bytes(), unlikely_mask));
  return {[=](Commands& commands) { record(commands, image, masks); },
          [=] {
            const std::vector<std::uint8_t> bytes = masks.read<std::uint8_t>();
            return std::vector<float>(bytes.begin(), bytes.end());
          },
          judge_by(masks.size_bytes(), 500, [kept = keep(std::move(depth))](std::size_t i) {
            return Expected{static_cast<double>(ssdo_at(*kept, i))};
          })};
}

}  // namespace crosskern::conformance
