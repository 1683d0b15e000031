// Blocks, constants and bindings: where plain SPIRV-Cross output is wrong on OpenGL.
#include <numeric>

#include "backend_gl/layout_guard.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Layout : public ApiTest {
 protected:
  static Buffer<float> counting(std::size_t count) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return device().buffer<float>(values);
  }
  static Image texels(std::initializer_list<float> values) {
    const Image image = device().image(Format::r32f, {static_cast<u32>(values.size()), 1});
    image.write(values);
    return image;
  }
  static inline const std::string out = "layout(set = 2, binding = 9) buffer Out { float o[]; };\n";
};

TEST_P(Layout, BlocksKeepTheirStrides) {
  for (const auto& [block, read, expected] :
       std::vector<std::tuple<std::string, std::string, float>>{
           {"layout(std430) uniform U { float a[3]; float b; };", "a[2] + 10 * b", 32},
           {"layout(std430) uniform U { mat2 m; };", "m[1][0]", 2},
           {"layout(std430) uniform U { mat2 m; float b; };", "m[1][0] + 10 * b", 42},
           {"layout(std140) buffer U { mat2 m; };", "m[1][0]", 4},
           {"layout(std140) buffer U { mat2 m; float b; };", "m[1][0] + 10 * b", 84},
           {"layout(std430, row_major) buffer U { mat2x3 m; };", "m[1][2]", 5},
           {"layout(std140) uniform U { layout(offset = 32) float b; };", "b", 8},
           {"struct S { mat2 m; float f; }; layout(std140) buffer U { S s[]; } u;",
            "u.s[1].m[1][0]", 16},
           {"layout(scalar) buffer U { vec4 a; float b; };", "b", 4},
           {"buffer U { float b; layout(offset = 16) float a[]; };", "a[3] + b", 7},
           {"layout(row_major) buffer U { layout(offset = 16) mat2 a[]; };", "a[1][0][1]", 10},
           {"writeonly buffer U { float a[]; };", "a[3] += 1", 4}}) {
    const Shader shader = glsl(out + block + "void main() { o[0] = " + read + "; }");
    EXPECT_THAT(results<float>(shader, 1, Arguments().bind("U", counting(64))),
                ElementsAre(expected))
        << block;
  }
}

TEST_P(Layout, ScalarLayoutRunsOrIsRefusedByMember) {
  const std::string text =
      out + "layout(scalar) buffer U { vec3 points[]; };\nvoid main() { o[0] = points[1].x; }";
  if (device().has(Feature::scalar_layout)) {
    EXPECT_THAT(results<float>(glsl(text), 1, Arguments().bind("U", counting(8))), ElementsAre(3));
  } else {
    EXPECT_THAT(kernel_error(text),
                refused(Errc::unsupported, "test.comp:3", "scalar_layout", "U.points"));
  }
}

TEST_P(Layout, PushConstantsOfEveryShape) {
  const Shader shader = glsl(out + R"(
    layout(push_constant) uniform P { uint u; bool b; layout(row_major) mat2 r; mat2 c; float a[2]; };
    void main() { o[0] = u; o[1] = b ? 1 : 0; o[2] = r[0][1]; o[3] = c[1][0]; o[4] = a[1]; })");
  EXPECT_THAT(results<float>(shader, 5,
                             Arguments()
                                 .set("u", 7)
                                 .set("b", true)
                                 .set("r", {{1, 2}, {3, 4}})
                                 .set("P.c", {5, 6, 7, 8})
                                 .set("a[1]", 9.5)),
              ElementsAre(7, 1, 2, 7, 9.5));
}

TEST_P(Layout, AValueSetInPartsMustBeWhole) {
  const Shader shader = glsl(out + R"(
    struct S { float a; vec2 b; };
    layout(binding = 1) uniform U { S s; S list[3]; };
    void main() { o[0] = s.a; o[1] = s.b.y; o[2] = list[0].a; o[3] = list[2].b.x; })");
  Arguments arguments = Arguments().set("s.a", 1).set("list[2].a", 5);
  const auto error = [&] { return error_of([&] { (void)results<float>(shader, 4, arguments); }); };
  EXPECT_THAT(error(), refused(Errc::invalid_argument, "test.comp:", "'s.b' is not set"));
  arguments.set("s.b[0]", 2);
  EXPECT_THAT(error(), refused(Errc::invalid_argument, "'s.b[1]' is not set"));
  arguments.set("s.b[1]", 3);
  EXPECT_THAT(error(), refused(Errc::invalid_argument, "'list[2].b' is not set"));
  arguments.set("list[2].b", {6, 7});
  EXPECT_THAT(error(), refused(Errc::invalid_argument, "test.comp:5", "'list[0]'"));
  EXPECT_THAT(results<float>(shader, 4, arguments.set("list[0].a", 4).set("list[0].b", {0, 0})),
              ElementsAre(1, 3, 4, 6));
}

TEST_P(Layout, PushConstantBytesMustFitTheBlock) {
  const Shader shader = glsl(out + R"(
    layout(push_constant) uniform P { float a; float b; };
    void main() { o[0] = a; o[1] = b; })");
  const std::vector<float> values{1, 2, 3, 4, 5};
  const auto run = [&](std::size_t count) {
    return results<float>(
        shader, 2, Arguments().set_push_constants(std::as_bytes(std::span(values).first(count))));
  };
  EXPECT_THAT(run(2), ElementsAre(1, 2));
  EXPECT_THAT(run(4), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { run(1); }), refused(Errc::invalid_argument, "'b'", "not set"));
  EXPECT_THAT(error_of([&] { run(5); }), refused(Errc::invalid_argument, "20 bytes", "'P'"));
}

TEST_P(Layout, ConstantsAreFrozen) {
  const Shader shader = glsl(out + R"(
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const int I = 1;
    layout(constant_id = 2) const bool B = false;
    layout(constant_id = 3) const float F = 0;
    const int REST = I % 3;
    shared float s[gl_WorkGroupSize.x * 2];
    void main() { o[0] = s.length(); o[1] = REST; o[2] = B ? F : 0; o[3 + gl_LocalInvocationIndex] = 1; })");
  const Constants constants{{"0", 3}, {"I", -7}, {"B", true}, {"3", 2.5}};
  EXPECT_THAT(results<float>(shader, 7, {}, {constants}), ElementsAre(6, -1, 2.5, 1, 1, 1, 0));
  EXPECT_EQ(shader.reflect(constants).group_size[0], 3);
  EXPECT_THAT(error_of([&] {
                (void)shader.reflect({{"I", 0.5}});
              }),
              refused(Errc::invalid_argument, "'I'", "0.5"));
  EXPECT_THAT(error_of([&] {
                (void)shader.reflect({{"0", 0}});
              }),
              refused(Errc::invalid_argument, "at least 1"));
  EXPECT_THAT(error_of([&] {
                (void)shader.reflect({{"7", 1}});
              }),
              refused(Errc::invalid_argument, "'7'"));
}

TEST_P(Layout, ConstantsMayTurnOffAnOverrunAndFormVectors) {
  const Shader shader = glsl(out + R"(
    layout(local_size_x_id = 0, local_size_y = 2) in;
    layout(constant_id = 1) const int M = 1;
    shared float s[gl_WorkGroupSize.x];
    void main() {
      ivec2 last = ivec2(gl_WorkGroupSize.xy) - 1;
      o[0] = last.x + (M > 0 ? s[M - 1] : 0) + (gl_WorkGroupSize.x > 32 ? s[32] : 0);
      o[1] = last.y * 2 + 3;
    })");
  EXPECT_THAT(results<float>(shader, 2, {}, {{{"0", 4}, {"M", 0}}}), ElementsAre(3, 5));
}

TEST_P(Layout, AConstantMayResizeOnlyTheLastMember) {
  const std::string head = out + "layout(constant_id = 0) const int N = 2;\n";
  EXPECT_THAT(kernel_error(head + "buffer U { float a[N]; float b; };\nvoid main() { o[0] = b; }",
                           {{{"N", 5}}}),
              refused(Errc::unsupported, "test.comp:", "'a'"));
  EXPECT_THAT(
      results<float>(
          glsl(head + "buffer U { float b; float a[N]; }; void main() { o[0] = a[N - 1]; }"), 1,
          Arguments().bind("U", counting(6)), {{{"N", 5}}}),
      ElementsAre(5));
}

TEST_P(Layout, SetsArraysAndViewsKeepTheirOwnSlots) {
  const Shader shader = glsl(out + R"(
    layout(set = 0, binding = 1) buffer A { float v; } a[2];
    layout(set = 0, binding = 2) buffer B { float b; };
    layout(set = 1, binding = 2) buffer C { float c; };
    layout(set = 1, binding = 2) buffer View { uint bits; };
    layout(push_constant) uniform P { int i; };
    void main() { o[0] = a[0].v; o[1] = a[i].v; o[2] = b; o[3] = c; o[4] = uintBitsToFloat(bits); })");
  const auto one = [](float value) { return device().buffer<float>({value}); };
  EXPECT_THAT(results<float>(shader, 5,
                             Arguments()
                                 .bind("a", {one(1), one(2)})
                                 .bind("0.2", one(3))
                                 .bind("View", one(4))
                                 .set("i", 1)),
              ElementsAre(1, 2, 3, 4, 4));
}

TEST_P(Layout, UnsizedArraysTakeTheirLengthFromTheBinding) {
  const std::string head =
      "#extension GL_EXT_nonuniform_qualifier : require\n" + out + "buffer A { float v; } a[];\n";
  const Arguments three =
      Arguments().bind("a", {counting(1), counting(1), device().buffer<float>({6})});
  EXPECT_THAT(results<float>(glsl(head + "void main() { o[0] = a[int(o[0]) + 2].v; }"), 1, three),
              ElementsAre(6));
  const std::string divergent =
      head + "void main() { o[0] = a[nonuniformEXT(gl_LocalInvocationIndex + 2)].v; }";
  if (device().has(Feature::nonuniform_indexing)) {
    EXPECT_THAT(results<float>(glsl(divergent), 1, three), ElementsAre(6));
  } else {
    EXPECT_THAT(kernel_error(divergent),
                refused(Errc::unsupported, "test.comp:4", "nonuniform_indexing"));
  }
}

TEST_P(Layout, EachPairOfTextureAndSamplerGetsAUnit) {
  const Shader shader =
      glsl("#extension GL_EXT_samplerless_texture_functions : require\n" + out + R"(
    uniform texture2D t;
    uniform sampler sharp, soft;
    void main() {
      o[0] = textureLod(sampler2D(t, sharp), vec2(0.625, 0.5), 0).x;
      o[1] = textureLod(sampler2D(t, soft), vec2(0.625, 0.5), 0).x;
      o[2] = texelFetch(t, ivec2(0), 0).x;
    })");
  EXPECT_THAT(results<float>(shader, 3,
                             Arguments()
                                 .bind("t", texels({8, 24}))
                                 .bind("sharp", Sampler{})
                                 .bind("soft", Sampler{Filter::linear})),
              ElementsAre(24, 20, 8));
}

TEST_P(Layout, SamplersAsArgumentsAndInArrays) {
  const Shader shader = glsl(out + R"(
    uniform utexture2D t; uniform sampler q; uniform sampler2D list[2];
    float look(utexture2D from, sampler how) { return textureLod(usampler2D(from, how), vec2(0.5), 0).x; }
    void main() { o[1] = texelFetch(list[int(o[0])], ivec2(0), 0).x; o[2] = texelFetch(list[1], ivec2(0), 0).x; o[0] = look(t, q); })");
  const Image seven = device().image(Format::r32ui, {1, 1});
  seven.write(std::vector<u32>{7});
  Arguments arguments = Arguments().bind("t", seven).bind("list", {texels({1}), texels({2})});
  EXPECT_THAT(
      error_of([&] { results<float>(shader, 3, arguments.bind("q", Sampler{Filter::linear})); }),
      refused(Errc::invalid_argument, "'q' is linear"));
  EXPECT_THAT(results<float>(shader, 3, arguments.bind("q", Sampler{})), ElementsAre(7, 1, 2));
}

TEST_P(Layout, FormatlessReadsFollowTheBoundImage) {
  const Kernel<> kernel =
      device().kernel(glsl("#extension GL_EXT_shader_image_load_formatted : require\n" + out + R"(
    uniform image2D a, b;
    float first(image2D image) { return imageLoad(image, ivec2(0)).x; }
    void main() { o[0] = first(a); o[1] = first(b); })"));
  const Image bytes = device().image(Format::rgba8, {1, 1});
  bytes.write(std::vector<u32>{255});
  const auto result = device().buffer<float>(2);
  device().run(kernel, Groups{},
               Arguments().bind("Out", result).bind("a", texels({5})).bind("b", bytes));
  EXPECT_THAT(result.read(), ElementsAre(5, 1));
  device().run(kernel, Groups{},
               Arguments().bind("Out", result).bind("b", texels({5})).bind("a", bytes));
  EXPECT_THAT(result.read(), ElementsAre(1, 5));
}

TEST_P(Layout, ImagesMustBeWhatTheShaderDeclares) {
  const Shader shader = glsl(
      out + "layout(rgba16f) uniform image2D i; void main() { o[0] = imageLoad(i, ivec2(0)).x; }");
  const auto bound_to = [&](const Binding& binding) {
    return error_of([&] { results<float>(shader, 1, Arguments().bind("i", binding)); });
  };
  EXPECT_THAT(bound_to(device().image(Format::rgba32f, {1, 1})),
              refused(Errc::invalid_argument, "rgba16f", "rgba32f"));
  EXPECT_THAT(bound_to(device().image(Format::rgba16f, {1, 1, 1})),
              refused(Errc::invalid_argument, "2D", "3D"));
  EXPECT_THAT(bound_to(counting(4)),
              refused(Errc::invalid_argument, "cannot be bound to a buffer"));
  EXPECT_THAT(
      kernel_error(
          out +
          "uniform sampler2DMS many;\nvoid main() { o[0] = texelFetch(many, ivec2(0), 0).x; }"),
      refused(Errc::unsupported, "test.comp:3", "multisampled image"));
}

TEST_P(Layout, IntegerTexturesAndTexelBuffers) {
  const Image image = device().image(Format::r8ui, {3, 2});
  image.write(std::vector<std::uint8_t>{1, 2, 3, 4, 5, 6});
  const auto stored = device().buffer<float>(6);
  const Shader shader = glsl(out + R"(
    uniform usampler2D i; uniform samplerBuffer t; layout(rg32f) uniform imageBuffer s;
    void main() {
      o[0] = texelFetch(i, ivec2(0, 1), 0).x; o[1] = texelFetch(t, 1).y; o[2] = textureSize(t); o[3] = imageSize(s);
      imageStore(s, 2, vec4(7, 8, 0, 0));
    })");
  EXPECT_THAT(results<float>(shader, 4,
                             Arguments()
                                 .bind("i", image)
                                 .bind("t", Texels{counting(8), Format::rgba32f})
                                 .bind("s", stored)),
              ElementsAre(4, 5, 2, 3));
  EXPECT_THAT(stored.read(), ElementsAre(0, 0, 0, 0, 7, 8));
}

TEST_P(Layout, LimitsAreCheckedBeforeTheDriver) {
  EXPECT_THAT(kernel_error(out + "shared float s[65536]; void main() { o[0] = s[int(o[0])]; }"),
              refused(Errc::limit_exceeded, "262144",
                      std::to_string(device().info().limits.shared_memory)));
  EXPECT_THAT(kernel_error("layout(local_size_x = 64, local_size_y = 64) in; void main() {}"),
              refused(Errc::limit_exceeded, "4096"));
  const std::string count = std::to_string(device().info().limits.storage_buffers + 1ULL);
  if (count.size() > 9) return;
  EXPECT_THAT(kernel_error("buffer A { float v; } a[" + count + "]; void main() { a[0].v = 1; }"),
              refused(Errc::limit_exceeded, count + " storage buffers"));
}

TEST_P(Layout, RobustAccessReadsZero) {
  const Shader shader = glsl(out + R"(
    buffer U { float u[]; }; uniform sampler2D t;
    void main() { o[0] = u[100000]; u[200000] = 1; o[1] = texelFetch(t, ivec2(-1, 9), 0).x; })");
  EXPECT_THAT(results<float>(shader, 2, Arguments().bind("U", counting(4)).bind("t", texels({3}))),
              ElementsAre(0, 0));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Layout);

TEST(LayoutGuard, NamesWhatADriverPlacesDifferently) {
  const Member block =
      glsl("struct S { float f; mat2 m[2]; }; buffer B { vec4 v; S s[]; }; void main() {}")
          .reflect()
          .resources[0]
          .block;
  const auto fault = [&](const gl::LinkedVariable& linked) {
    return gl::layout_fault("B", block, linked).value_or("none");
  };
  EXPECT_EQ(fault({"B.s[0].m[0]", 24, 16, 8, false, 40}), "none");
  EXPECT_THAT(fault({"s[0].m[0]", 32, 16, 8, false, 40}), HasSubstr("offset 32 in OpenGL, but 24"));
  EXPECT_THAT(fault({"s[0].m[0]", 24, 32, 8, false, 40}), HasSubstr("array stride 32"));
  EXPECT_THAT(fault({"s[0].m[0]", 24, 16, 16, false, 40}), HasSubstr("matrix stride 16"));
  EXPECT_THAT(fault({"s[0].m[0]", 24, 16, 8, true, 40}), HasSubstr("row_major"));
  EXPECT_THAT(fault({"s[0].f", 16, 0, 0, false, 48}), HasSubstr("array stride 48"));
}

}  // namespace
}  // namespace crosskern::test
