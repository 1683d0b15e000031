// Each function makes a launcher, records it once, and returns the new buffers of its results.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>

#include <crosskern/kernels/broadcast.hpp>
#include <crosskern/kernels/conv2d.hpp>
#include <crosskern/kernels/gemm.hpp>
#include <crosskern/kernels/luminance.hpp>
#include <crosskern/kernels/pool2d.hpp>
#include <crosskern/kernels/reduce.hpp>
#include <crosskern/kernels/ssdo.hpp>
#include <numeric>

#include "bindings.hpp"

namespace crosskern::python {
namespace {

using namespace kernels;
using Floats = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using Pairs = std::array<std::array<std::uint32_t, 2>, 4>;
using Four = std::array<std::uint32_t, 4>;
using Three = std::array<std::uint32_t, 3>;
using Result = std::pair<AnyBuffer, Dimensions>;

std::span<const float> numbers(const Floats& array) { return {array.data(), array.size()}; }
Window to_window(const Pairs& pairs) { return {pairs[0], pairs[1], pairs[2], pairs[3]}; }
TensorShape to_shape(const Four& sizes) { return {sizes[0], sizes[1], sizes[2], sizes[3]}; }
Dimensions to_dimensions(const TensorShape& shape) {
  return {shape.batch, shape.height, shape.width, shape.channels};
}

template <class T, class Record>
Result launch(const Context& context, const Dimensions& dimensions, const Record& record) {
  const auto output = context.device().buffer<T>(
      std::accumulate(dimensions.begin(), dimensions.end(), std::size_t{1}, std::multiplies()));
  Commands commands = context.device().commands();
  record(commands, output);
  context.device().submit(commands);
  return {output, dimensions};
}

template <class T>
std::optional<Buffer<T>> typed(const std::optional<AnyBuffer>& buffer) {
  return buffer ? std::optional(buffer->as<T>()) : std::nullopt;
}

// The names of an algorithm and a precision.
using Method = std::pair<std::string, std::string>;

ProductOptions to_options(bool residual, const std::array<float, 2>& clamp, const Method& method) {
  return {residual, clamp[0], clamp[1],
          choose<Algorithm>(method.first, {{"automatic", Algorithm::automatic},
                                           {"direct", Algorithm::direct},
                                           {"tiled", Algorithm::tiled},
                                           {"cooperative", Algorithm::cooperative},
                                           {"winograd2", Algorithm::winograd2},
                                           {"winograd4", Algorithm::winograd4}}),
          choose<Precision>(method.second, {{"exact", Precision::exact},
                                            {"reduced", Precision::reduced},
                                            {"split", Precision::split}})};
}

template <class T>
void bind_tensor_kernels(nb::module_& module, const std::string& suffix) {
  module.def(("conv2d_" + suffix).c_str(),
             [](const Context& context, const AnyBuffer& input, const Four& sizes,
                const Floats& weights, const Floats& bias, const Pairs& window,
                std::uint32_t groups, const std::array<float, 2>& clamp, const Method& method,
                const std::optional<AnyBuffer>& residual) {
               const Conv2dShape shape{to_shape(sizes),
                                       static_cast<std::uint32_t>(weights.shape(0)),
                                       to_window(window), groups};
               const Conv2d<T> conv(context, shape, numbers(weights), numbers(bias),
                                    to_options(residual.has_value(), clamp, method));
               return launch<T>(context, to_dimensions(shape.output()),
                                [&](Commands& commands, const Buffer<T>& output) {
                                  conv.record(commands, input.as<T>(), output, typed<T>(residual));
                                });
             },
             Unlocked(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def(("gemm_" + suffix).c_str(),
             [](const Context& context, const AnyBuffer& a, const AnyBuffer& b, const Three& sizes,
                const Floats& bias, const std::array<float, 2>& clamp, const Method& method,
                const std::optional<AnyBuffer>& residual) {
               const Gemm<T> gemm(context, {sizes[0], sizes[1], sizes[2]}, numbers(bias),
                                  to_options(residual.has_value(), clamp, method));
               return launch<T>(
                   context, {sizes[0], sizes[1]}, [&](Commands& commands, const Buffer<T>& output) {
                     gemm.record(commands, a.as<T>(), b.as<T>(), output, typed<T>(residual));
                   });
             },
             Unlocked(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(),
             nb::arg(), nb::arg().none());
  module.def(
      ("pool2d_" + suffix).c_str(),
      [](const Context& context, const std::string& how, const AnyBuffer& input, const Four& sizes,
         const Pairs& window) {
        const Pool2d<T> pool(
            context, choose<Pooling>(how, {{"max", Pooling::max}, {"average", Pooling::average}}),
            to_shape(sizes), to_window(window));
        return launch<T>(context, to_dimensions(to_window(window).slide_over(to_shape(sizes))),
                         [&](Commands& commands, const Buffer<T>& output) {
                           pool.record(commands, input.as<T>(), output);
                         });
      },
      Unlocked());
  module.def(("reduce_" + suffix).c_str(),
             [](const Context& context, const std::string& how, const AnyBuffer& input,
                const Three& sizes) {
               const Reduce<T> reduce(context,
                                      choose<Reduction>(how, {{"sum", Reduction::sum},
                                                              {"mean", Reduction::mean},
                                                              {"min", Reduction::min},
                                                              {"max", Reduction::max}}),
                                      {sizes[0], sizes[1], sizes[2]});
               return launch<T>(context, {sizes[0], sizes[2]},
                                [&](Commands& commands, const Buffer<T>& output) {
                                  reduce.record(commands, input.as<T>(), output);
                                });
             },
             Unlocked());
}

}  // namespace

void bind_kernels(nb::module_& module) {
  nb::class_<Context>(module, "Context")
      .def(nb::init<const Device&>())
      .def(
          "__init__",
          [](Context* self, const Device& device, bool tune,
             const std::optional<std::filesystem::path>& tuning_file) {
            new (self) Context(device, {tune, tuning_file.value_or("")});
          },
          nb::arg(), nb::arg(), nb::arg().none());
  bind_tensor_kernels<float>(module, "float32");
  bind_tensor_kernels<Half>(module, "float16");
  module.def(
      "broadcast",
      [](const Context& context, const std::string& op, const AnyBuffer& a,
         const Dimensions& a_sizes, const AnyBuffer& b, const Dimensions& b_sizes) {
        const Broadcast broadcast(context,
                                  choose<BinaryOp>(op, {{"add", BinaryOp::add},
                                                        {"sub", BinaryOp::sub},
                                                        {"mul", BinaryOp::mul},
                                                        {"div", BinaryOp::div},
                                                        {"min", BinaryOp::min},
                                                        {"max", BinaryOp::max}}),
                                  a_sizes, b_sizes);
        return launch<float>(context, broadcast.output_dimensions(),
                             [&](Commands& commands, const Buffer<float>& output) {
                               broadcast.record(commands, a.as<float>(), b.as<float>(), output);
                             });
      },
      Unlocked());
  module.def(
      "luminance",
      [](const Context& context, const Image& image, const std::string& form) {
        const Luminance luminance(
            context, image.extent(),
            choose<LuminanceForm>(form, {{"shared_memory", LuminanceForm::shared_memory},
                                         {"one_invocation", LuminanceForm::one_invocation}}));
        const auto mean = context.device().buffer<float>(1);
        const Result sums =
            launch<float>(context, {luminance.tiles().height, luminance.tiles().width},
                          [&](Commands& commands, const Buffer<float>& output) {
                            luminance.record(commands, image, output, mean);
                          });
        return std::pair(sums, Result{mean, {}});
      },
      Unlocked());
  module.def(
      "ssdo_masks",
      [](const Context& context, const Image& depth) {
        const Extent extent = SsdoMasks::mask_extent(depth.extent());
        const Image masks = context.device().image(Format::rgba8, extent);
        const SsdoMasks ssdo(context);
        return launch<std::uint8_t>(context, {extent.height, extent.width, 4},
                                    [&](Commands& commands, const Buffer<std::uint8_t>& output) {
                                      ssdo.record(commands, depth, masks);
                                      commands.copy(masks, output);
                                    });
      },
      Unlocked());
}

}  // namespace crosskern::python
