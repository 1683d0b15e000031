// Pins the public API. Programs rely on every line here, so add to this file and change nothing.
// Most of it only has to compile. Designated initializers pin the order of members too.
#include <crosskern/kernels.hpp>

#include "../helpers.hpp"

namespace crosskern::test {
namespace {

using Text = std::string;
using Three = std::array<u32, 3>;

void use(const auto&...) {}

[[maybe_unused]] void plain_data(Member m, Resource r, Interface i, Limits l, DeviceInfo d,
                                 Finding f, Divergence v) {
  use(Source{.text = Text(), .name = Text(), .first_line = 1});
  use(CompileOptions{.defines = {{"A", "1"}},
                     .include_dirs = {"a"},
                     .includes = {{"a", ""}},
                     .preamble = "",
                     .entry = "",
                     .optimize = true,
                     .cache = true});
  use(BufferOptions{.label = "", .shareable = true}, ImageOptions{.label = ""});
  use(KernelOptions{.constants = Constants{{"A", 1}}, .subgroup_size = 1, .full_subgroups = true});
  use(Checks{.bounds = true,
             .loops = true,
             .races = true,
             .non_finite = true,
             .print = true,
             .loop_budget = 1});
  use(DeviceOptions{.backend = Backend::gl,
                    .device = "",
                    .robust = true,
                    .validate = true,
                    .cache = true,
                    .timeout = Seconds(1),
                    .checks = Checks::standard(),
                    .on_finding = [](const Finding&) {},
                    .capture = "a"});
  use(CompareOptions{.tolerance = Tolerance{.ulp = 1, .abs = 1, .rel = 1},
                     .by_label = {{"a", std::nullopt}}});
  use(Groups{.x = 1, .y = 1, .z = 1}, Threads{.x = 1, .y = 1, .z = 1},
      MatrixShape{.m = 1, .n = 1, .k = 1});
  use(Sampler{.filter = Filter::linear, .address = Address::repeat});
  use(FormatInfo{
      .name = "", .stored = Scalar::f32, .channels = 1, .sampled = Scalar::f32, .size = 4});
  use(SpecializationConstant{.id = 0, .name = "", .type = "", .value = 1});
  use(m.name, m.type, m.shape, m.scalar, m.offset, m.size, m.count, m.stride, m.members, m.used,
      m.initializer);
  use(r.name, r.aliases, r.kind, r.set, r.binding, r.count, r.access, r.used, r.block, r.dimensions,
      r.sampled, r.format);
  use(Three(i.group_size), i.shared_memory, i.resources, i.push_constants, i.constants);
  use(Three(l.group_count), Three(l.group_size), l.group_invocations, l.shared_memory,
      l.push_constants, l.buffer_size, l.storage_range, l.uniform_range, l.texel_count,
      l.storage_alignment, l.uniform_alignment, l.texel_alignment, Three(l.image_size),
      l.storage_buffers, l.uniform_buffers, l.storage_images, l.sampled_images);
  use(d.backend, d.index, d.name, d.driver, d.api_version, d.uuid, d.software, d.compute_units,
      d.subgroup_size, d.min_subgroup_size, d.max_subgroup_size, d.features, d.extensions,
      d.matrix_shapes, d.limits);
  use(f.kind, f.failure, f.message, f.file, f.line, f.other_file, f.other_line, f.text, f.variable,
      f.index, f.bound, Three(f.group), Three(f.invocation), f.count, f.step, f.label,
      f.divergence);
  use(v.devices, v.element, v.member, v.values, v.ulps, v.differing, v.compared, v.histogram,
      v.extent, v.heat);
  use(Member::Shape::scalar, Member::Shape::vector, Member::Shape::matrix, Member::Shape::array,
      Member::Shape::structure);
  use(Filter::nearest, Address::clamp_to_edge, Address::clamp_to_border, Address::mirrored_repeat);
}

[[maybe_unused]] void functions(const Device& device, std::span<const u32> words,
                                std::span<const std::byte> bytes) {
  use(*parse_scalar(""), size_of(Scalar::u8), is_float(Scalar::u8), is_signed(Scalar::u8),
      describe(*parse_format("")), *parse_backend(""));
  use(float(Half(1.0)), Half::from_bits(1).bits(), to_string(Value({1, 2.0, true})),
      Value::Storage(Value(Value::List{}).get()));
  use(reads(Access::read), writes(Access::read), default_tolerance(Scalar::f32), version(),
      all_features(), list_devices(all_backends[0]));
  use(Error(Errc::io, "").code(), open_device(), open_device({}), open_comparing_device({}, {}),
      open_comparing_device({}, {}, {}));

  const Shader shader = Shader::from_file("a");
  use(Shader::from_file("a", {}), Shader::from_source("", {}), Shader::from_sources({Source{}}, {}),
      Shader::from_spirv(words, {}, ""), Shader::from_spirv_assembly(Source{}, {}),
      Text(shader.name()), shader.spirv(), shader.reflect(), shader.reflect(Constants{}));
  use(device.info(), device.has(Feature::int8), device.memory_in_use(),
      Text(device.translate(shader, {})));

  const Buffer<u32> buffer = device.buffer<u32>(words, {});
  const AnyBuffer any = device.import(device.buffer<u32>(1, {}));
  std::vector<u32> values = buffer.slice(0, 1).read();
  buffer.read(values);
  buffer.write(values);
  use(device.buffer<u32>({1, 2}), buffer.size(), any.size_bytes(), Text(any.label()),
      any.as<float>(), any.overlaps(buffer));
  const Image image = device.image(Format::r8, {1, 2, 3}, {});
  image.write(image.read<std::uint8_t>());
  const Extent extent = image.extent();
  use(image.format(), image.size_bytes(), Text(image.label()), image == Image(image),
      extent == Extent(1), Extent(1, 1), extent.width, extent.height, extent.depth,
      extent.dimensions);

  const Sampled sampled(image, Sampler{});
  const Texels texels{.buffer = any, .format = Format::r8};
  use(sampled.image, sampled.sampler, In<u32>(buffer).buffer, Out<u32>(buffer),
      InOut<std::byte>(any), InImage(image).image, OutImage(image), InOutImage(image),
      InTexels(texels).texels, OutTexels(any, Format::r8), InOutTexels(texels),
      InUniforms(any).buffer, InSampler(Sampler{}).sampler);
  Arguments arguments;
  arguments.bind("", any)
      .bind("", std::vector<Binding>{image, sampled, Sampler{}, texels})
      .set("", 1)
      .set_push_constants(bytes);
  const Kernel<Arguments> kernel = device.kernel(shader, {});
  use(AnyKernel(kernel).reflect(), device.run(kernel, Grid(Indirect{.counts = any}), arguments));

  Commands commands = device.commands();
  commands.label("")
      .dispatch(kernel, Groups{}, arguments)
      .copy(any, any)
      .copy(any, image)
      .copy(image, any)
      .copy(image, image);
  const Submission submission = device.submit(
      commands.fill(buffer, 1).fill_bytes(any, bytes).fill_bytes(image, bytes).timestamp());
  submission.wait();
  device.wait();
  use(submission.wait_for(Seconds(1)), std::vector<Seconds>(submission.timestamps()));
}

template <class T>
void tensor_kernels(const kernels::Context& context, Commands& commands, const Buffer<T>& b,
                    std::span<const float> numbers) {
  using namespace kernels;
  const TensorShape tensor{.batch = 1, .height = 1, .width = 1, .channels = 1};
  const Window window{.size = {1, 1}, .stride = {1, 1}, .padding = {1, 1}, .dilation = {1, 1}};
  const Conv2dShape shape{.input = tensor, .out_channels = 1, .window = window, .groups = 1};
  const ProductOptions options{
      .residual = true, .min = 0, .max = 1, .algorithm = Algorithm::automatic};
  const Conv2d<T> conv(context, shape, numbers, numbers, options);
  const Gemm<T> gemm(context, GemmShape{.m = 1, .n = 1, .k = 1}, numbers, options);
  conv.record(commands, b, b, b);
  gemm.record(commands, b, b, b, b);
  Pool2d<T>(context, Pooling::max, tensor, window).record(commands, b, b);
  Reduce<T>(context, Reduction::sum, ReduceShape{.outer = 1, .length = 1, .inner = 1})
      .record(commands, b, b);
  use(tensor.size(), window.slide_over(tensor), shape.output(), shape.weight_count(), conv.shape(),
      conv.algorithm(), Text(conv.plan()), gemm.algorithm(), Text(gemm.plan()), Pooling::average,
      Reduction::mean, Reduction::min, Reduction::max);
}

[[maybe_unused]] void kernel_library(const Device& device, Commands& commands,
                                     const Buffer<float>& b, const Image& image) {
  using namespace kernels;
  const Context context(device, ContextOptions{.tune = true, .tuning_file = "a"});
  tensor_kernels(context.device(), commands, b, {});
  tensor_kernels(context, commands, b.as<Half>(), {});
  const Broadcast broadcast(context, BinaryOp::add, Dimensions{1}, Dimensions{1});
  const Luminance luminance(context, image.extent(), LuminanceForm::one_invocation);
  broadcast.record(commands, b, b, b);
  luminance.record(commands, image, b, b);
  SsdoMasks(context).record(commands, image, image);
  ImageConv2d(context, {}, {}, {}, ImageConv2dOptions{.min = 0, .max = 1})
      .record(commands, image, image);
  use(broadcast.output_dimensions(), luminance.tiles(), SsdoMasks::mask_extent(packed_extent({})),
      unpack_channels({}, pack_channels({}, {})), BinaryOp::sub, BinaryOp::mul, BinaryOp::div,
      BinaryOp::min, BinaryOp::max, LuminanceForm::shared_memory, all_algorithms());
}

// Each enumerator keeps its name, its spelling in files and, since the list only grows, its number.
#define CROSSKERN_EXPECT_NAMES(Type, first, ...)                   \
  [] {                                                             \
    using enum Type;                                               \
    Text spelled;                                                  \
    int number = first;                                            \
    for (const Type each : {__VA_ARGS__}) {                        \
      EXPECT_EQ(static_cast<int>(each), number++) << name(each);   \
      spelled += (spelled.empty() ? "" : ", ") + Text(name(each)); \
    }                                                              \
    EXPECT_EQ(spelled, #__VA_ARGS__);                              \
  }()

TEST(PinnedApi, Enumerations) {
  CROSSKERN_EXPECT_NAMES(Errc, 1, invalid_argument, invalid_shader, interface_mismatch, io,
                         no_device, unsupported, limit_exceeded, out_of_memory, device_lost,
                         timeout, driver, check_failed);
  CROSSKERN_EXPECT_NAMES(Scalar, 0, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64);
  CROSSKERN_EXPECT_NAMES(Format, 0, r32f, rg32f, rgba32f, r16f, rg16f, rgba16f, r8, rg8, rgba8, r16,
                         rg16, rgba16, r8_snorm, rg8_snorm, rgba8_snorm, r16_snorm, rg16_snorm,
                         rgba16_snorm, r8ui, rg8ui, rgba8ui, r16ui, rg16ui, rgba16ui, r32ui, rg32ui,
                         rgba32ui, r8i, rg8i, rgba8i, r16i, rg16i, rgba16i, r32i, rg32i, rgba32i,
                         r11f_g11f_b10f, rgb10_a2, rgb10_a2ui);
  CROSSKERN_EXPECT_NAMES(Access, 0, none, read, write, read_write);
  CROSSKERN_EXPECT_NAMES(ResourceKind, 0, storage_buffer, uniform_buffer, storage_image,
                         sampled_image, texture, sampler, storage_texel_buffer,
                         sampled_texel_buffer);
  CROSSKERN_EXPECT_NAMES(Backend, 0, vulkan, gl);
  CROSSKERN_EXPECT_NAMES(Feature, 0, float16, float64, int8, int16, int64, storage8, storage16,
                         int64_atomics, float_atomics, float_atomic_min_max, subgroup_basic,
                         subgroup_vote, subgroup_ballot, subgroup_arithmetic, subgroup_shuffle,
                         subgroup_clustered, subgroup_quad, subgroup_rotate, subgroup_size_control,
                         subgroup_uniform_control_flow, maximal_reconvergence, cooperative_matrix,
                         cooperative_matrix2, integer_dot_product, formatless_read,
                         nonuniform_indexing, scalar_layout, shared_memory_blocks,
                         variable_pointers, memory_model, float_controls, derivatives,
                         subgroup_clock, device_clock, timestamps, export_memory, import_memory);
  CROSSKERN_EXPECT_NAMES(Finding::Kind, 0, out_of_range, out_of_range_fetch, runaway_loop, loop_cut,
                         race, uninitialized_read, non_finite, assertion, print, dropped,
                         divergence, validation);
  CROSSKERN_EXPECT_NAMES(kernels::Algorithm, 0, automatic, direct, tiled, cooperative, winograd2,
                         winograd4);
}

}  // namespace
}  // namespace crosskern::test
