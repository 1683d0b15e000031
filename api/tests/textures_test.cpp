// Levels, layers and faces on the host's side. The conformance suite has how shaders see them.
#include <numeric>

#include "fake_backend.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using u8 = std::uint8_t;

class Textures : public ApiTest {
 protected:
  static Image counted(Extent extent, const ImageOptions& options) {
    Image image = device().image(Format::r8ui, extent, options);
    std::vector<u8> texels(image.size_bytes());
    std::iota(texels.begin(), texels.end(), 0);
    image.write(texels);
    return image;
  }
};

TEST_P(Textures, ViewsReadTheirPartInTheOrderOfTheHost) {
  const Image array = counted({3, 1}, {.levels = all_levels, .layers = 3});
  EXPECT_EQ(array.levels(), 2);
  EXPECT_THAT(array.level(1).read<u8>(), ElementsAre(9, 10, 11));
  EXPECT_THAT(array.layer(1).read<u8>(), ElementsAre(3, 4, 5, 10));
  EXPECT_THAT(array.layer(2).level(1).read<u8>(), ElementsAre(11));
  EXPECT_THAT(counted({3}, {.levels = 2, .layers = 3}).layer(1).read<u8>(),
              ElementsAre(3, 4, 5, 10));
  EXPECT_THAT(counted({2, 2, 3}, {.levels = 2}).level(1).read<u8>(), ElementsAre(12));
  const Image cubes = counted({2, 2}, {.levels = 2, .layers = 2, .cube = true});
  EXPECT_THAT(cubes.layer(1).face(2).read<u8>(), ElementsAre(32, 33, 34, 35, 56));
  EXPECT_EQ(cubes.layer(1).layers(), 0);
  EXPECT_TRUE(cubes.level(1).extent() == Extent(1, 1));
}

TEST_P(Textures, CopiesAndFillsTouchOnlyTheirView) {
  for (const Extent extent : {Extent(3), Extent(3, 1)}) {
    const Image array = counted(extent, {.levels = 2, .layers = 3});
    const auto all = device().buffer<u8>(12);
    device().submit(device()
                        .commands()
                        .copy(array.layer(2), array.layer(0))
                        .fill_bytes(array.layer(1), Bytes{std::byte{99}})
                        .copy(device().buffer<u8>({77}), array.level(1).layer(2))
                        .copy(array, all));
    EXPECT_THAT(all.read(), ElementsAre(6, 7, 8, 99, 99, 99, 6, 7, 8, 11, 99, 77));
  }
}

TEST_P(Textures, WhatCannotBeIsRefused) {
  const Image array = counted({4, 4}, {.label = "array", .levels = 2, .layers = 6});
  const auto invalid = [](const auto&... parts) {
    return refused(Errc::invalid_argument, parts...);
  };
  EXPECT_THAT(error_of([&] { (void)array.level(2); }), invalid("'array' has no level 2"));
  EXPECT_THAT(error_of([&] { (void)array.layer(5).layer(1); }), invalid("no layer 1"));
  EXPECT_THAT(error_of([&] { (void)array.face(0); }), invalid("no face 0"));
  EXPECT_THAT(error_of([] { counted({4, 4}, {.levels = 4}); }), invalid("one texel"));
  EXPECT_THAT(error_of([] { counted({4, 2}, {.cube = true}); }), invalid("square"));
  EXPECT_THAT(error_of([] { counted({4, 4, 4}, {.layers = 2}); }), invalid("cannot be an array"));
  EXPECT_THAT(error_of([] {
                counted({1, 1}, {.layers = 1U << 20U});
              }),
              refused(Errc::limit_exceeded, "layers"));
  const Image depth = device().image(Format::depth32f, {1, 1});
  EXPECT_THAT(error_of([&] { depth.write(std::vector{1.5F}); }), invalid("from 0 to 1"));
  EXPECT_THAT(error_of([&] {
                device().commands().fill_bytes(
                    depth, std::as_bytes(std::span<const float>(std::array{-1.0F})));
              }),
              invalid("from 0 to 1"));

  const auto sample = [&](const std::string& type, const std::string& at, const Binding& binding) {
    const Shader shader =
        glsl("uniform " + type + " s; buffer Out { vec4 v; }; void main() { v = vec4(texture(s, " +
             at + "(0))); }");
    return error_of([&] { results<float>(shader, 4, Arguments().bind("s", binding)); });
  };
  EXPECT_THAT(sample("usampler2D", "vec2", array),
              invalid("is a 2D image, but 'array'", "in 6 layers"));
  EXPECT_THAT(sample("usamplerCube", "vec3", array), invalid("is a cube, but"));
  EXPECT_THAT(sample("sampler2DShadow", "vec3", depth), invalid("needs `compare`"));
  EXPECT_THAT(sample("sampler2D", "vec2", Sampled(depth, {.compare = DepthTest::less})),
              invalid("takes no `compare`"));
  EXPECT_THAT(sample("sampler2DShadow", "vec3", device().image(Format::r32f, {1, 1})),
              invalid("depth test", "r32f"));
  EXPECT_THAT(sample("sampler2D", "vec2", Sampled(depth, {.min_level = 2, .max_level = 1})),
              invalid("no levels"));
}

TEST_P(Textures, OneBorderForFloatsAndIntegersIsRightOrRefused) {
  const Shader shader = glsl(R"(#version 450
    layout(binding = 0) buffer Out { uint v[]; };
    layout(binding = 1) uniform sampler s;
    layout(binding = 2) uniform utexture2D whole;
    layout(binding = 3) uniform texture2D real;
    void main() {
      v[0] = textureLod(usampler2D(whole, s), vec2(5), 0).x;
      v[1] = uint(textureLod(sampler2D(real, s), vec2(5), 0).x);
    })");
  const auto run = [&] {
    return results<u32>(
        shader, 2,
        Arguments()
            .bind("s", Sampler{.address = Address::clamp_to_border, .border = Border::opaque_white})
            .bind("whole", device().image(Format::r32ui, {1, 1}))
            .bind("real", device().image(Format::r32f, {1, 1})));
  };
  if (device().info().backend == Backend::vulkan) {
    EXPECT_THAT(error_of(run), refused(Errc::unsupported, "use combined samplers"));
  } else {
    EXPECT_THAT(run(), ElementsAre(1, 1));
  }
}

TEST(TextureBarriers, GoOnlyBetweenTheSameLevelsAndLayers) {
  FakeDriver driver;
  const Device device = FakeBackend::open(driver);
  auto& fake = static_cast<FakeBackend&>(*detail::Handles::state(device)->queue.driver()->device);
  const Image image = device.image(Format::r32f, {4, 4}, {.levels = 2, .layers = 2});
  const auto kernel = device.kernel(glsl(R"(
    uniform sampler2D from;
    layout(r32f) uniform writeonly image2D to;
    void main() { imageStore(to, ivec2(0), texelFetch(from, ivec2(0), 0)); })"));
  const auto barriers_after_a_write_to = [&](const Image& written) {
    Commands list = device.commands();
    list.dispatch(kernel, Groups{}, Arguments().bind("from", image.layer(0)).bind("to", written));
    list.dispatch(kernel, Groups{},
                  Arguments().bind("from", image.layer(0)).bind("to", image.layer(1).level(1)));
    const int before = fake.barriers;
    device.submit(list);
    return fake.barriers - before - 1;  // One leads the submission.
  };
  EXPECT_EQ(barriers_after_a_write_to(image.layer(1).level(0)), 0);
  EXPECT_EQ(barriers_after_a_write_to(image.layer(1).level(1)), 1);
  EXPECT_EQ(barriers_after_a_write_to(image.layer(0).level(1)), 1);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Textures);

}  // namespace
}  // namespace crosskern::test
