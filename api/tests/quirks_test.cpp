// The faults of drivers that have no case in the built-in suite, and the table itself.
#include "backend/quirks.hpp"

#include <random>
#include <regex>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Quirks = ApiTest;

TEST_P(Quirks, ALongLoopRunsWholeOrFails) {
  const Shader shader = glsl(R"(
    buffer Out { uint o[]; }; uniform uint n;
    void main() {
      for (uint i = 0u; i < n; ++i) atomicAdd(o[0], 1u);
    })");
  EXPECT_THAT(results(shader, 1, Arguments().set("n", 60'000)), ElementsAre(60'000));
  if (device().info().quirks.contains("loop_cap")) {
    const Device plain = open_device({.backend = GetParam()});
    EXPECT_THAT(error_of([&] {
                  plain.run(plain.kernel(shader), Groups{},
                            Arguments().set("n", 100'000).bind("Out", plain.buffer<u32>(1)));
                  plain.wait();
                }),
                refused(Errc::check_failed, "test.comp:3"));
  } else {
    EXPECT_THAT(results(shader, 1, Arguments().set("n", 100'000)), ElementsAre(100'000));
  }
}

// With many sites some findings may be lost, but then the cut is reported.
TEST_P(Quirks, FindingsOutliveALoopThatUsesUpTheIterations) {
  std::map<Finding::Kind, u32> found;
  const Device checked = open_device(
      {.backend = GetParam(), .checks = {.bounds = true}, .on_finding = [&](const Finding& each) {
         ++found[each.kind];
       }});
  for (const u32 sites : {6U, 40U}) {
    std::string source = "buffer Out { uint o[]; }; uniform uint n; void main() {\n";
    for (u32 i = 0; i < sites; ++i) source += "o[n + " + std::to_string(i) + "u] = 1u;\n";
    const auto kernel = checked.kernel(glsl(source + R"(
      uint sum = 0u;
      for (uint i = 0u; i < n; ++i) sum = sum * 3u + i;
      o[0] = sum;
    })"));
    for (u32 n = 65'490; n < 65'540; ++n) {
      found.clear();
      checked.run(kernel, Groups{}, Arguments().set("n", n).bind("Out", checked.buffer<u32>(1)));
      checked.wait();
      if (sites == 40 && found.contains(Finding::Kind::loop_cut)) continue;
      EXPECT_EQ(found[Finding::Kind::out_of_range], sites) << n;
    }
  }
}

TEST_P(Quirks, AShortLoopThatWaitsForAValueIsNotCut) {
  for (const std::string wait : {"", "barrier();"}) {
    const Shader shader =
        glsl("buffer Out { uint o[]; }; void main() { while (o[0] == 0u) { o[0] = 3u;" + wait +
             "} while (o[1] != 2u) ++o[1]; }");
    EXPECT_THAT(results(shader, 2), ElementsAre(3, 2));
  }
}

// Written out element by element, the copy would not compile before the test's time is up.
TEST_P(Quirks, ALongArrayIsCopiedWhole) {
  const Shader shader = glsl(R"(
    buffer Out { uint head[3]; uint from[2048]; uint to[2048]; };
    void main() {
      for (uint i = 0u; i < 2048u; ++i) from[i] = 3u * i + 1u;
      to = from;
      head = uint[](to[0], to[1000], to[2047]);
    })");
  const std::vector<u32> all = results(shader, 3 + 2 * 2048);
  EXPECT_THAT(std::vector(all.begin(), all.begin() + 3), ElementsAre(1, 3001, 6142));
}

TEST_P(Quirks, AHundredBranchesAreToldApart) {
  const auto hundred = [](const std::string& pattern) {
    std::string text;
    for (int i = 0; i < 100; ++i)
      text += std::regex_replace(pattern, std::regex("@"), std::to_string(i));
    return text;
  };
  const std::string store = "o[s] = 3u * @u;";
  const std::array bodies{
      hundred("if (s == @u) " + store + " else ") + ";",
      hundred("if (s == @u) {" + store + " return; }"),
      "switch (s) {" + hundred("case @u: " + store + " break;") + "}",
      "switch (s) {" + hundred("case @u: " + store + " return;") + "}",
      "for (uint k = 0u; k < s + 1u; ++k) {" + hundred("if (k == @u) {" + store + " continue; }") +
          "}",
      "do {" + hundred("if (s == @u) break; o[s] += 3u;") + "} while (false);",
      "switch (s / 100u) { case 0u:" + hundred("if (s == @u) break; o[s] += 3u;") + "}",
      std::string("[[unroll]] for (uint k = 0u; k < 100u; ++k) { if (k == s) break; o[s] += 3u; }"),
      std::string("bool go = true; [[unroll]] for (uint k = 0u; k < 100u && go; ++k) {"
                  "  o[s] += k < s ? 3u : 0u; if (k == s) go = false; else if (k > s) ++o[s]; }"),
      std::string("[[unroll]] for (uint k = 0u; k < 100u && k < s; ++k) o[s] += 3u;"),
      std::string("uint t[100]; [[unroll]] for (uint k = 0u; k < s; ++k) { t[k] = 3u; o[s] += t[k "
                  "/ 2u]; }")};
  std::vector<u32> expected(100);
  for (u32 i = 0; i < expected.size(); ++i) expected[i] = 3 * i;
  for (const std::string& body : bodies) {
    const Shader shader = glsl(R"(
      #extension GL_EXT_control_flow_attributes : require
      layout(local_size_x = 100) in;
      buffer Out { uint o[]; };
      void choose(uint s) {)" + body +
                               R"(}
      void main() { choose(gl_LocalInvocationIndex); })");
    EXPECT_EQ(results(shader, 100), expected) << body.substr(0, 60);
  }
}

TEST_P(Quirks, AHundredCallsFromBranchesAreToldApart) {
  std::string source =
      "layout(local_size_x = 100) in; buffer Out { uint o[]; }; void f100(uint s) {}";
  std::vector<u32> expected(100);
  for (u32 i = 100; i-- > 0;) {
    const std::string own = std::to_string(i);
    source += "void f" + own + "(uint s) { if (s > " + own + "u) { o[s] += 3u; f" +
              std::to_string(i + 1) + "(s); } }";
    expected[i] = 3 * i;
  }
  EXPECT_EQ(results(glsl(source + "void main() { f0(gl_LocalInvocationIndex); }"), 100), expected);
}

TEST_P(Quirks, OurOwnWideDivisionIsExact) {
  if (!device().has(Feature::int64)) GTEST_SKIP() << "needs 64-bit integers";
  const ScopedVariable forced("CROSSKERN_QUIRKS", "+hanging_divisions");
  const Device own = open_device({.backend = GetParam()});
  const Shader shader = glsl(R"(
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    layout(local_size_x = 64) in;
    buffer Pairs { uint64_t pairs[]; };
    void main() {
      uint i = 2u * gl_GlobalInvocationID.x;
      uint64_t x = pairs[i], y = pairs[i + 1u];
      pairs[i] = x / y;
      pairs[i + 1u] = x % y;
    })");
  // Each pair of lengths comes many times, also with a remainder that is the least or the largest.
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> pairs;
  std::vector<std::uint64_t> expected;
  for (unsigned i = 0; i < 64 * 64 * 24; ++i) {
    const std::uint64_t y = std::max<std::uint64_t>(random() >> (i % 64), 1);
    std::uint64_t x = random() >> (i / 64 % 64);
    if (i % 3 != 0) x -= x % y + i % 3 - 1;
    pairs.insert(pairs.end(), {x, y});
    expected.insert(expected.end(), {x / y, x % y});
  }
  const Buffer<std::uint64_t> buffer = own.buffer<std::uint64_t>(pairs.size());
  buffer.write(pairs);
  own.run(own.kernel(shader), Groups{64 * 24}, Arguments().bind("Pairs", buffer));
  EXPECT_TRUE(buffer.read() == expected);
}

// The drivers that need the cure are not everywhere, so it is forced on the others.
TEST_P(Quirks, AFlattenedVariableKeepsItsValues) {
  const ScopedVariable forced("CROSSKERN_QUIRKS", "+misplaced_elements,+unset_arrays");
  const Device own = open_device({.backend = GetParam()});
  const Shader shader = glsl(R"(
    buffer Out { uint o[]; }; uniform uint i;
    struct Inner { mat2 m; uint list[2][3]; };
    struct Outer { bool flag; Inner parts[2]; };
    const Inner first = Inner(mat2(1, 2, 3, 4), uint[][](uint[](5, 6, 7), uint[](8, 9, 10)));
    Outer kept = Outer(true, Inner[](first, first));
    uint put(inout Inner part, uint value) {
      for (uint k = 0u; k < 3u; ++k) {
        if (part.list[i][k] == 9u) return part.list[i][k] = value;
      }
      return 0u;
    }
    void main() {
      kept.parts[i].m[i].x = 20.0;
      modf(30.5, kept.parts[0].m[i].y);
      Outer copy = kept;
      o[0] = put(copy.parts[i], 40u) + put(copy.parts[i], 50u);
      copy.parts[0].list[i - 1u] = copy.parts[1].list[i];
      for (uint k = 0u; k < 2u; ++k) {
        const Inner part = copy.parts[k];
        o[1u + 4u * k] = uint(part.m[1].x);
        o[2u + 4u * k] = uint(part.m[1].y);
        o[3u + 4u * k] = part.list[0][1];
        o[4u + 4u * k] = part.list[1][1];
      }
      o[9] = kept.parts[1].list[1][1] + uint(copy.flag) + uint(kept == copy);
    })");
  const auto out = own.buffer<u32>(10);
  own.run(own.kernel(shader), Groups{}, Arguments().set("i", 1).bind("Out", out));
  EXPECT_THAT(out.read(), ElementsAre(40, 3, 30, 40, 9, 20, 4, 6, 40, 10));
}

// A GPU keeps such an index inside its own memory, and may answer with anything there.
TEST_P(Quirks, AnIndexPastALocalArrayGivesZero) {
  if (!device().info().software) GTEST_SKIP() << "only a software driver shares the host's memory";
  for (const std::string tile :
       {"shared uint tile[4];", "uint tile[4];", "shared uint tile[300];", "uint tile[300];"}) {
    const Shader shader = glsl(tile + R"(
      layout(local_size_x = 4) in; buffer Out { uint o[]; }; uniform uint start;
      void main() {
        uint i = gl_LocalInvocationIndex;
        for (int k = 0; k < tile.length(); ++k) tile[k] = o[i];
        tile[start + i] = o[i]; barrier(); o[i] = tile[start + i] | tile[start + 9000u + i];
      })");
    for (const u32 start : {300U, 100'000'000U})
      EXPECT_THAT(results(shader, 4, Arguments().set("start", start)), Each(0)) << tile << start;
  }
}

TEST_P(Quirks, AMatrixPastItsBufferIsZeroAndIsNotStored) {
  if (device().info().matrix_shapes.empty()) GTEST_SKIP() << "needs cooperative matrices";
  const ScopedVariable forced("CROSSKERN_QUIRKS",
                              device().info().software ? "+unguarded_matrices" : "");
  const Device guarded = open_device({.backend = GetParam()});
  if (!guarded.info().quirks.contains("unguarded_matrices")) GTEST_SKIP() << "the driver guards";
  const MatrixShape shape = guarded.info().matrix_shapes[0];
  const Shader shader = glsl(R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const uint M = 8;
    layout(constant_id = 2) const uint N = 8;
    buffer Source { vec4 skipped; vec4 source[]; };
    buffer Out { float o[]; };
    layout(push_constant) uniform Places { uint from, to, stride; };
    void main() {
      coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> m;
      coopMatLoad(m, source, from, stride, gl_CooperativeMatrixLayoutRowMajor);
      coopMatStore(m, o, to, M, gl_CooperativeMatrixLayoutColumnMajor);
    })");
  const Kernel kernel = guarded.kernel(
      shader, {.constants = {{"0", guarded.info().subgroup_size}, {"M", shape.m}, {"N", shape.n}}});
  const u32 size = shape.m * shape.n;
  // Each binding holds exactly one matrix, and its buffer goes on behind it.
  const auto copied = [&](u32 from, u32 to, u32 stride) {
    const auto source = guarded.buffer<float>(std::vector(std::size_t{4} * size, 5.0F));
    const auto out = guarded.buffer<float>(std::vector(std::size_t{2} * size, 1.0F));
    guarded.run(kernel, Groups{},
                Arguments()
                    .set("from", from)
                    .set("to", to)
                    .set("stride", stride)
                    .bind("Source", source.slice(0, 4 + size).as<std::byte>())
                    .bind("Out", out.slice(0, size)));
    return out.read();
  };
  const auto first_half = [&](float value) {
    std::vector<float> values(std::size_t{2} * size, 1);
    std::fill_n(values.begin(), size, value);
    return values;
  };
  const u32 row = shape.n / 4;
  EXPECT_EQ(copied(0, 0, row), first_half(5));
  EXPECT_EQ(copied(1, 0, row), first_half(0));
  EXPECT_EQ(copied(0, 0, row + 1), first_half(0));
  EXPECT_EQ(copied(0, 4, row), first_half(1));
  // In bytes, these would wrap around to a place inside.
  EXPECT_EQ(copied(1U << 28U, 0, row), first_half(0));
  EXPECT_EQ(copied(0, 0, 1U << 28U), first_half(0));
}

TEST_P(Quirks, VariablesPickAMatrixAndItsComponent) {
  if (device().info().matrix_shapes.empty()) GTEST_SKIP() << "needs cooperative matrices";
  const MatrixShape shape = device().info().matrix_shapes[0];
  const Shader shader = glsl(R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const uint M = 8;
    layout(constant_id = 2) const uint N = 8;
    #define Matrix coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
    buffer Out { float o[]; };
    layout(push_constant) uniform Choice { uint which; };
    void main() {
      Matrix c[2] = {Matrix(1.0), Matrix(2.0)};
      for (int k = 0; k < c[0].length(); ++k) c[which][k] += 3.0;
      coopMatStore(c[0], o, 0, N, gl_CooperativeMatrixLayoutRowMajor);
      coopMatStore(c[1], o, M * N, N, gl_CooperativeMatrixLayoutRowMajor);
    })");
  const Kernel kernel = device().kernel(
      shader,
      {.constants = {{"0", device().info().subgroup_size}, {"M", shape.m}, {"N", shape.n}}});
  const std::size_t size = std::size_t{shape.m} * shape.n;
  const auto out = device().buffer<float>(2 * size);
  device().run(kernel, Groups{}, Arguments().set("which", 1U).bind("Out", out));
  std::vector<float> expected(size, 1.0F);
  expected.resize(2 * size, 5.0F);
  EXPECT_EQ(out.read(), expected);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Quirks);

std::set<std::string> quirks_of(Backend backend, const std::string& name,
                                const std::string& driver) {
  DeviceInfo info{.backend = backend, .name = name, .driver = driver};
  backend::find_quirks(info);
  return info.quirks;
}

TEST(QuirkTable, KnowsDriversByTheirVersions) {
  const ScopedVariable none("CROSSKERN_QUIRKS", "");
  EXPECT_THAT(
      quirks_of(Backend::vulkan, "NVIDIA H100", "NVIDIA 580.1"),
      ElementsAre("carried_bools", "dropped_quotients", "early_component_stores", "failing_signs",
                  "first_lanes_field", "hanging_divisions", "illegal_loads", "lost_push_constants",
                  "miscounted_bits", "mixed_selectors", "narrowed_dividends", "negated_extremes",
                  "picked_components", "positive_magnitudes", "skipped_reductions",
                  "small_extremes", "stray_bits", "unconverted_texels", "unrounded_halves",
                  "unwrapped_negations"));
  EXPECT_TRUE(quirks_of(Backend::gl, "llvmpipe (LLVM 15)", "Mesa 22.3.6").contains("loop_cap"));
  EXPECT_FALSE(quirks_of(Backend::gl, "llvmpipe (LLVM 23)", "Mesa 26.2.3").contains("loop_cap"));
  EXPECT_FALSE(quirks_of(Backend::gl, "AMD Radeon", "Mesa 22.3.6").contains("loop_cap"));
  EXPECT_TRUE(
      quirks_of(Backend::gl, "Mesa Intel(R) Arc", "Mesa 26.2.3").contains("narrow_subgroups"));
}

TEST(QuirkTable, CanBeForced) {
  const auto forced = [](const std::string& text) {
    const ScopedVariable variable("CROSSKERN_QUIRKS", text);
    return quirks_of(Backend::gl, "other", "other");
  };
  EXPECT_THAT(forced("+loop_cap,-reordered_aliases"), ElementsAre("loop_cap"));
  EXPECT_THAT(error_of([&] { forced("+loop_kap"); }), refused(Errc::invalid_argument, "loop_cap"));
  EXPECT_THAT(error_of([&] { forced("loop_cap"); }), refused(Errc::invalid_argument, "+ or -"));
}

}  // namespace
}  // namespace crosskern::test
