// Shaders as people write them.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Dialect = ApiTest;

TEST_P(Dialect, EachKindCountsItsOwnBindings) {
  const Image image = device().image(Format::r32ui, {1, 1});
  image.write(std::vector<u32>{3});
  const Shader shader = glsl(R"(#version 430
    layout(binding = 0) buffer Out { uint o[]; };
    layout(binding = 0) uniform U { uint u; };
    layout(binding = 0) uniform usampler2D sampler;
    layout(binding = 0, r32ui) uniform uimage2D image;
    layout(binding = 0, offset = 4) uniform atomic_uint counter;
    void main() { o[0] = u; o[1] = texelFetch(sampler, ivec2(0), 0).x; o[2] = imageLoad(image, ivec2(0)).x;
                  o[3] = atomicCounterIncrement(counter); o[4] = atomicCounterDecrement(counter); })");
  EXPECT_THAT(results(shader, 5,
                      Arguments()
                          .set("u", 2)
                          .bind("sampler", image)
                          .bind("image", image)
                          .bind("gl_AtomicCounterBlock_0", device().buffer<u32>({0, 8}))),
              ElementsAre(2, 3, 3, 8, 8));
}

TEST_P(Dialect, CounterOperationsHaveTheirExtensionsNames) {
  const Shader shader = glsl(R"(#version 430
    #extension GL_ARB_shader_atomic_counter_ops : require
    buffer Out { uint o[]; };
    layout(binding = 0) uniform atomic_uint c;
    void main() {
      atomicCounterAddARB(c, 9u);
      o[0] = atomicCounterSubtractARB(c, 2u); o[1] = atomicCounterMinARB(c, 6u);
      o[2] = atomicCounterMaxARB(c, 12u); o[3] = atomicCounterAndARB(c, 6u);
      o[4] = atomicCounterOrARB(c, 5u); o[5] = atomicCounterXorARB(c, 6u);
      o[6] = atomicCounterExchangeARB(c, 1u); o[7] = atomicCounterCompSwapARB(c, 1u, 2u);
      o[8] = atomicCounter(c);
    })");
  EXPECT_THAT(
      results(shader, 9, Arguments().bind("gl_AtomicCounterBlock_0", device().buffer<u32>(1))),
      ElementsAre(9, 7, 6, 12, 4, 5, 3, 1, 2));
}

TEST_P(Dialect, MissingBindingsClashWithNothing) {
  const Shader shader = glsl(R"(
    buffer Unused { uint x; }; buffer A { uint a; }; layout(binding = 0) buffer Out { uint o[]; };
    void main() { o[0] = a; })");
  EXPECT_THAT(results(shader, 1, Arguments().bind("A", device().buffer<u32>({6}))), ElementsAre(6));
  const std::vector<Resource> resources = shader.reflect().resources;
  ASSERT_EQ(resources.size(), 3);
  EXPECT_EQ(resources[0].binding, 0);
  EXPECT_EQ(resources[1].binding, std::nullopt);
}

TEST_P(Dialect, LooseUniformsKeepTheirInitializers) {
  const Shader shader = glsl(R"(#version 330
    #extension GL_ARB_compute_shader : enable
    #define HALF 0.5
    struct S { int i; vec2 v; };
    layout(set = 1, binding = 0) buffer Out { float o[]; };
    float twice(float x) { return 2.0 * x; }
    uniform float plain, k = 4.0 * HALF;
    layout(location = 3) uniform mat2 m = mat2(1, 2, 3, 4);
    uniform S s[2] = S[](S(1, vec2(0)), S(-5, vec2(6, 7)));
    uniform bool on = true;
    void main() { o[0] = k; o[1] = m[1][0]; o[2] = s[1].i + s[1].v.y; o[3] = on ? twice(plain) : 0.0; })");
  EXPECT_THAT(results<float>(shader, 4, Arguments().set("plain", 4)), ElementsAre(2, 3, 2, 8));
  EXPECT_THAT(results<float>(Shader::from_spirv(shader.spirv()), 4,
                             Arguments().set("plain", 1).set("k", 9).set("s[1].v", {0, 0})),
              ElementsAre(9, 3, -5, 2));
  EXPECT_THAT(error_of([&] { results<float>(shader, 4); }),
              refused(Errc::invalid_argument, "'plain'"));
  EXPECT_THAT(error_of([&] { results<float>(shader, 4, Arguments().set("plane", 1)); }),
              refused(Errc::invalid_argument, "did you mean 'plain'"));
}

TEST_P(Dialect, SeveralUnitsAreLinked) {
  const Shader shader = Shader::from_sources(
      {{"#version 430\nbuffer Out { uint o[]; }; uint more(); uniform uint base; void main() { "
        "o[gl_LocalInvocationIndex] = base + more(); }",
        "a"},
       {"#version 430\nlayout(local_size_x = 2) in; uniform uint extra = 2u; layout(binding = 1) "
        "buffer B { uint b; }; uint more() { return extra + b; }",
        "b"}});
  EXPECT_THAT(
      results(shader, 3, Arguments().set("base", 10).bind("0.1", device().buffer<u32>({100}))),
      ElementsAre(112, 112, 0));
}

TEST_P(Dialect, MacrosIncludesPreambleAndEntry) {
  const TemporaryFolder folder;
  folder.write("lib/a.glsl", "\xef\xbb\xbf#include \"b.glsl\"\r\n");
  folder.write("lib/b.glsl", "const uint B = 1u;");
  folder.write("other/c.glsl", "const uint C = 10u;");
  const auto path = folder.write("main.comp", R"(// The version may follow a comment.
    #version 450 core
    #include "lib/a.glsl"
    #include <c.glsl>
    #include "memory.glsl"
    buffer Out { uint o[]; };
    void main() {}
    void second() { o[0] = B + C + D + E + F(5000u); })");
  const CompileOptions options{.defines = {{"D", "100u"}, {"F(x)", "(2u * x)"}},
                               .include_dirs = {folder.path / "other"},
                               .includes = {{"memory.glsl", "const uint E = THOUSAND;"}},
                               .preamble = "#define THOUSAND 1000u",
                               .entry = "second",
                               .optimize = true};
  EXPECT_THAT(results(Shader::from_file(path, options), 1), ElementsAre(11111));
  folder.write("lib/b.glsl", "const uint B = 2u;");  // The cached module is now stale.
  EXPECT_THAT(results(Shader::from_file(path, options), 1), ElementsAre(11112));
}

TEST_P(Dialect, OnlyAWrongFoldIsRewritten) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs 64-bit integers";
  const auto hash = [](const std::string& divisor, int depth) {
    std::string text = "7ul";
    for (int i = 0; i < depth; ++i) text = "(" + text + " * 65599ul + 1ul) % " + divisor;
    return text;
  };
  const auto with = [](const std::string& value) {
    return glsl(R"(
      #extension GL_ARB_gpu_shader_int64 : require
      buffer Out { uint o[]; };
      const struct Range { uint64_t size; } range = Range(1ul << 32);
      int64_t next() { return int64_t(++o[1]); }
      void main() {
        double floor = 1;
        o[2] = uint(next() * abs(-3l) % 1000l) + uint(round(2.75lf) + floor);
        o[0] = uint(()" +
                value + ") >> 8); }");
  };
  const auto expected = [](std::uint64_t divisor, int depth) {
    std::uint64_t value = 7;
    for (int i = 0; i < depth; ++i) value = (value * 65599 + 1) % divisor;
    return static_cast<u32>(value >> 8U);
  };
  EXPECT_THAT(results(with(hash("1000000007ul", 40)), 3),
              ElementsAre(expected(1000000007, 40), 1, 7));
  EXPECT_THAT(results(with(hash("range.size", 6)), 3), ElementsAre(expected(1ULL << 32U, 6), 1, 7));
  EXPECT_THAT(error_of([&] { with(hash("range.size", 40)); }),
              refused(Errc::unsupported, "nested too deeply"));
  const auto is_invalid = [&](const std::string& value, const std::string& cause) {
    EXPECT_THAT(error_of([&] { with(value); }), refused(Errc::invalid_shader, cause)) << value;
  };
  is_invalid("uint(7.5lf % 2.0lf)", "'%'");
  is_invalid("int[int(abs(-1l))](0)[0] + uint(7.5 % 2ul)", "'%'");
  is_invalid("int[int(abs(-1l))](0)[0] + abs(1l < 0)", "'abs'");
  is_invalid("(i64vec3(1) % i64vec2(1)).x", "'%'");
  is_invalid(hash("1000000007ul", 40) + " + typo", "typo");
  is_invalid("int[](1)[int(0x700000000ul % (1ul << 32) >> 32)] + typo", "typo");
  is_invalid("int[](1)[0x700000005ul % range.size == 5 ? 3 : 0]", "out of range '3'");
}

TEST_P(Dialect, ArgumentsKeepTheirOrderBesideARepairedSize) {
  const Shader shader = glsl(R"(
    #extension GL_ARB_gpu_shader_int64 : require
    buffer Out { uint o[]; };
    uint first(uint a, uint b) { return a; }
    void main() {
      uint sized[int(0x700000003ul % (1ul << 32) >> 32 == 0 ? 3 : -1)], i = 5;
      o[0] = first(i, i++);
      o[1] = sized.length();
    })");
  EXPECT_THAT(results(shader, 2), ElementsAre(5, 3));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Dialect);

TEST(Compile, NoRepairCallsTheShadersOwnFunction) {
  const auto with = [](const std::string& x) {
    glsl(
        "double roundEven(double x) { return 7; } buffer B { double d; }; void main() { d = "
        "round(" +
        x + "); }");
  };
  EXPECT_NO_THROW(with("2.25lf"));
  EXPECT_THAT(error_of([&] { with("4503599627370497.0lf"); }),
              refused(Errc::unsupported, "own roundEven"));
}

TEST(Compile, NoRepairMakesAShaderValid) {
  for (const std::string call :
       {"sign(5u * 1s)", "sign(gl_WorkGroupSize.x * 1s)", "sign(-5l, 2l)"}) {
    const std::string code =
        "#extension GL_EXT_shader_explicit_arithmetic_types : require\nlayout(local_size_x = 1) "
        "in; buffer B { int i; }; void main() { i = int(" +
        call + "); }";
    EXPECT_THAT(error_of([&] { glsl(code); }), refused(Errc::invalid_shader, "'sign'")) << call;
  }
}

TEST(Compile, ProbesStopAtTheShadersOwnError) {
  EXPECT_THAT(error_of([] {
                glsl(R"(
                  #extension GL_ARB_gpu_shader_int64 : require
                  layout(std430, binding = 0) const O { int64_t o[]; };
                  void main() { o[0] = abs(-2l); 0[1] = int64_t(1(mix(1l, 2l, false))); })");
              }),
              refused(Errc::invalid_shader, "'layout'"));
}

TEST(Compile, LooseUniformsNeedNamesOfTheirOwn) {
  for (const std::string first :
       {"float x;", "uniform float x;", "layout(shared) uniform U { int u; }; uniform float x;"}) {
    EXPECT_THAT(error_of([&] { glsl(first + " uniform int x; void main() {}"); }),
                refused(Errc::invalid_shader, "'x'"))
        << first;
  }
}

TEST(Compile, ErrorsNameTheUsersFileAndLine) {
  const TemporaryFolder folder;
  const auto inner = folder.write("inner.glsl", "\nfloat f() { return missing; }\n");
  const auto outer =
      folder.write("outer.comp", "#version 450\n#include \"inner.glsl\"\nvoid main() {}");
  EXPECT_THAT(error_of([&] { Shader::from_file(outer); }),
              refused(Errc::invalid_shader, inner.string() + ":2:", "missing"));
  EXPECT_THAT(error_of([] {
                Shader::from_sources({{"\nvoid main() { x; }", "case.toml", 40}},
                                     {.defines = {{"A", "1"}}, .preamble = "\n\n"});
              }),
              refused(Errc::invalid_shader, "case.toml:41:"));
  EXPECT_THAT(error_of([] { glsl("\n\n#include \"absent.glsl\"\n"); }),
              refused(Errc::invalid_shader, "test.comp:2:", "absent.glsl"));
  EXPECT_THAT(error_of([] { glsl("// \u00e9\nvoid\u00a0main() {}"); }),
              refused(Errc::invalid_shader, "test.comp:2:", "not ASCII"));
  EXPECT_THAT(error_of([] { glsl("#version 300 es\n"); }),
              refused(Errc::invalid_shader, "test.comp:1:"));
  EXPECT_THAT(error_of([] { glsl("void other() {}"); }),
              refused(Errc::invalid_shader, "test.comp", "entry point"));
  EXPECT_THAT(error_of([&] { Shader::from_file(folder.path / "none"); }),
              refused(Errc::io, "none"));
  EXPECT_THAT(
      error_of([&] { Shader::from_file(folder.write("self.comp", "#include \"self.comp\"\n")); }),
      refused(Errc::invalid_shader, "64 levels"));
}

TEST(Compile, AnIncludeNamesThePathThatItCannotQuote) {
  const TemporaryFolder folder;
  folder.write("plain/h.glsl", "");
  folder.write("3\" disk/h.glsl", "");
  for (const char* path : {"\"h.glsl\"", "<h.glsl>"}) {
    const std::string text = std::string("#version 450\n#include ") + path + "\nvoid main() {}";
    for (const auto& shader_and_folder :
         {std::pair{"3\" disk.comp", "plain"}, std::pair{"plain.comp", "3\" disk"}}) {
      EXPECT_THAT(error_of([&] {
                    Shader::from_file(folder.write(shader_and_folder.first, text),
                                      {.include_dirs = {folder.path / shader_and_folder.second}});
                  }),
                  refused(Errc::invalid_shader, "3\" disk", "quotation mark"));
    }
  }
  EXPECT_NO_THROW(Shader::from_file(folder.write("3\" disk.comp", "#version 450\nvoid main() {}")));
}

TEST(Compile, ALooseUniformNeedsANameOfItsOwn) {
  for (const std::string first :
       {"uniform sampler2D s;", "uniform float s;", "uniform int s;", "uniform int s[2];", "int s;",
        "const int s = 1;", "shared int s;", "struct s { int a; };", "buffer B { int s; };",
        "buffer B { int a; } s;", "buffer s { int a; };",
        "layout(binding = 0) uniform atomic_uint s;"}) {
    for (const char* second : {"uniform int s;", "uniform vec2 s[3];"}) {
      EXPECT_THAT(
          error_of([&] { glsl("uniform int other;" + first + "\n" + second + "void main() {}"); }),
          refused(Errc::invalid_shader, "test.comp:2:", "'s'"))
          << first << second;
    }
  }
  EXPECT_THAT(error_of([] { glsl("uniform int gl_NumWorkGroups; void main() {}"); }),
              refused(Errc::invalid_shader, "test.comp:1:", "reserved"));
}

TEST(Compile, ErrorsInOptionsNameTheShader) {
  EXPECT_THAT(error_of([] { glsl("void main() {}", {.entry = "other"}); }),
              refused(Errc::invalid_shader, "test.comp: the entry point: 'other'"));
  EXPECT_THAT(error_of([] { glsl("void main() {}", {.preamble = "\nno sense;"}); }),
              refused(Errc::invalid_shader, "test.comp: <preamble>:2:"));
}

TEST(Compile, WhatOnlyOpenGlHasIsUnsupportedAndNotInvalid) {
  EXPECT_THAT(error_of([] { glsl("void main() {}\nsubroutine int F();"); }),
              refused(Errc::unsupported, "test.comp:2:", "subroutine"));
  EXPECT_THAT(error_of([] { glsl("uniform sampler2DRect s;\nvoid main() { textureSize(s); }"); }),
              refused(Errc::unsupported, "test.comp:2:", "rectangle"));
}

TEST(Compile, TakesTheLowestTargetThatWorks) {
  EXPECT_EQ(glsl("void main() {}").spirv()[1], 0x10300);
  EXPECT_EQ(glsl("#extension GL_EXT_shared_memory_block : require\nshared S { int i; }; void "
                 "main() { i = 1; }")
                .spirv()[1],
            0x10400);
}

TEST(Compile, RefusesDamagedSpirv) {
  const Shader shader = glsl("buffer B { uint b; }; void main() { b = 1; }");
  const auto words = shader.spirv();
  for (std::size_t size = 0; size < words.size(); ++size) {
    EXPECT_THAT(error_of([&] { Shader::from_spirv(words.first(size)); }),
                refused(Errc::invalid_shader, "<spirv>"))
        << size;
  }
  EXPECT_THAT(error_of([] {
                Shader::from_spirv_assembly({"OpCapability Shader\nOpNonsense", "a.spvasm", 10});
              }),
              refused(Errc::invalid_shader, "a.spvasm:11"));
  EXPECT_THAT(error_of([] {
                Shader::from_spirv_assembly({R"(%set = OpExtInstImport "NonSemantic.DebugPrintf"
                                                %void = OpTypeVoid
                                                %line = OpExtInst %void %set 1 %void)"});
              }),
              refused(Errc::invalid_shader, "not an OpString"));
}

TEST(Compile, ReflectsWhatTheCodeDoes) {
  const Interface interface = glsl(R"(
    layout(binding = 0) buffer A { float a[]; };
    layout(binding = 1) buffer B { float unused; vec3 b[2]; } instance;
    layout(binding = 2) buffer C { float c[]; };
    layout(binding = 3, r32ui) uniform uimage3D image;
    void count(in uint n) { imageAtomicAdd(image, ivec3(0), n); }
    void main() { instance.b[1].x = a[0]; count(c.length()); })")
                                  .reflect();
  std::vector<Access> access;
  for (const Resource& resource : interface.resources) access.push_back(resource.access);
  EXPECT_THAT(access, ElementsAre(Access::read, Access::write, Access::none, Access::read_write));
  const Member& block = interface.resources[1].block;
  EXPECT_FALSE(block.members[0].used);
  EXPECT_EQ(block.members[1].type, "vec3[2]");
  EXPECT_EQ(block.members[1].offset, 16);
  EXPECT_EQ(block.size, 44);
  EXPECT_THAT(interface.resources[1].aliases, ElementsAre("instance"));
}

}  // namespace
}  // namespace crosskern::test
