#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Typed = ApiTest;

const Shader& saxpy() {
  static const Shader shader = glsl(R"(
    layout(local_size_x = 4) in;
    layout(binding = 0) readonly buffer X { float x[]; };
    layout(binding = 1) buffer Y { float y[]; };
    layout(push_constant) uniform P { float alpha; uint count; };
    void main() { uint i = gl_GlobalInvocationID.x; if (i < count) y[i] += alpha * x[i]; })");
  return shader;
}

}  // namespace

namespace fields {
template <class X = In<float>, class Y = InOut<float>, class Count = u32>
struct Saxpy {
  X x;
  Y y;
  float alpha;
  Count count;
};
struct Short {
  In<float> x;
  float alpha;
  u32 count;
};
struct Swapped {
  In<float> y;
  InOut<float> x;
  float alpha;
  u32 count;
};
struct Particle {
  std::array<float, 3> position;
  u32 id;
};
struct Settings {
  bool on;
  std::array<float, 2> weights;
  std::array<std::array<float, 3>, 2> matrix;
};
struct Everything {
  In<Particle> particles[2];
  Settings settings;
  Sampled texture;
  OutImage image;
};
}  // namespace fields

namespace {

TEST_P(Typed, RunsSaxpy) {
  const auto y = device().buffer<float>({10, 20, 30, 40, 50});
  device().run(device().kernel<fields::Saxpy<>>(saxpy()), Threads{5},
               {.x = device().buffer<float>({1, 2, 3, 4, 5}), .y = y, .alpha = 2, .count = 5});
  EXPECT_THAT(y.read(), ElementsAre(12, 24, 36, 48, 60));
}

TEST_P(Typed, PacksNestedStructsToTheReflectedOffsets) {
  const auto kernel = device().kernel<fields::Everything>(glsl(R"(
    struct Particle { vec3 position; uint id; };
    layout(binding = 0) readonly buffer P { Particle p[]; } particles[2];
    layout(binding = 1) uniform Settings { bool on; float weights[2]; layout(row_major) mat2x3 matrix; };
    layout(binding = 2) uniform sampler1D source;
    layout(set = 1, binding = 0, rgba32f) writeonly uniform image1D image;
    void main() {
      if (on) imageStore(image, 0, vec4(particles[1].p[0].id, weights[1], matrix[1][0], texture(source, 1.25).x));
    })"));
  const Image source = device().image(Format::r32f, {2});
  source.write(std::vector<float>{5, 6});
  const Image image = device().image(Format::rgba32f, {1});
  device().run(kernel, Groups{},
               {.particles = {device().buffer<fields::Particle>(1),
                              device().buffer<fields::Particle>({{{}, 7}})},
                .settings = {true, {1, 2}, {{{11, 12, 13}, {14, 15, 16}}}},
                .texture = {source, {.address = Address::repeat}},
                .image = image});
  EXPECT_THAT(image.read<float>(), ElementsAre(7, 2, 14, 5));
}

TEST_P(Typed, AnImageGivesAndTakesFloatsOnlyIfItStoresThem) {
  constexpr Errc code = Errc::invalid_argument;
  const Image bytes = device().image(Format::rgba8, {1});
  EXPECT_THAT(error_of([&] { (void)bytes.read<float>(); }), refused(code, "rgba8", "u8, not f32"));
  const Image halves = device().image(Format::rg16f, {1});
  EXPECT_THAT(error_of([&] { halves.write(std::array{1.0F}); }), refused(code, "f16, not f32"));
  halves.write(std::array{Half(1), Half(2)});
  EXPECT_THAT(halves.read<u32>(), ElementsAre(0x4000'3c00));
}

TEST_P(Typed, AMismatchNamesBothSides) {
  using namespace fields;
  const auto error = []<class Args>(std::type_identity<Args>) {
    return error_of([] { (void)device().kernel<Args>(saxpy()); });
  };
  constexpr Errc code = Errc::interface_mismatch;
  EXPECT_THAT(error(std::type_identity<Short>{}),
              refused(code, "1 resource fields", "2 resources: X, Y"));
  EXPECT_THAT(error(std::type_identity<Saxpy<InImage>>{}),
              refused(code, "field 0", "an image", "storage_buffer"));
  EXPECT_THAT(error(std::type_identity<Saxpy<In<int>>>{}), refused(code, "i32", "f32"));
  EXPECT_THAT(error(std::type_identity<Saxpy<In<double>>>{}), refused(code, "8 bytes", "takes 4"));
  EXPECT_THAT(error(std::type_identity<Saxpy<InOut<float>>>{}),
              refused(code, "field 0", "'X'", "read only"));
  EXPECT_THAT(error(std::type_identity<Saxpy<In<float>, Out<float>>>{}),
              refused(code, "field 1", "'Y' is read_write"));
  EXPECT_THAT(error(std::type_identity<Saxpy<In<float>, InOut<float>, int>>{}),
              refused(code, "field 3", "i32", "uint"));
  EXPECT_THAT(error(std::type_identity<Swapped>{}), refused(code, "field 0 'y'", "'X'"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Typed);

}  // namespace
}  // namespace crosskern::test
