#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Kind = Finding::Kind;

class Checked : public ApiTest {
 protected:
  /// Runs the shader with `Out` bound to 8 zeros. Its text starts on line 2.
  std::vector<Finding> run(const std::string& text, Groups groups = {},
                           const std::function<void(const Device&, Arguments&)>& bind = {}) {
    std::vector<Finding> found;
    DeviceOptions chosen = options();
    chosen.checks = checks;
    chosen.on_finding = [&](const Finding& finding) { found.push_back(finding); };
    const Device checked = open_device(chosen);
    const auto out = checked.buffer<u32>(8);
    Arguments arguments = Arguments().bind("Out", out);
    if (bind) bind(checked, arguments);
    checked.run(checked.kernel(glsl("buffer Out { uint o[]; };" + text, {.optimize = optimize})),
                groups, arguments);
    output = out.read();
    return found;
  }
  std::vector<std::string> messages(const std::string& text, Groups groups = {}) {
    std::vector<std::string> lines;
    for (const Finding& finding : run(text, groups)) lines.push_back(finding.message);
    return lines;
  }
  static auto says(const auto&... parts) { return AllOf(HasSubstr(parts)...); }

  Checks checks = [] {
    Checks standard = Checks::standard();
    standard.loop_budget = 2000;
    standard.reference = false;  // It would keep the loops from the device.
    return standard;
  }();
  bool optimize = false;
  std::vector<u32> output;
};

TEST_P(Checked, EachFailingLineKeepsItsOwnIndexAndCount) {
  EXPECT_THAT(messages(R"(void main() {
    o[o[7] + 9] = 1;
    o[o[7] + 1] = 1;
    for (uint i = 0; i < 3; ++i) o[o[7] + 20 + i] = 1;
    o[0] = o[o[7] + 70];
  })"),
              ElementsAre(says(":2: ", "write", "index 9,"), says(":4: ", "index 20,", "3 times"),
                          says(":5: ", "read", "index 70,")));
}

TEST_P(Checked, ReportsAndSuppressesABufferWrite) {
  const auto found = run(R"(
    layout(local_size_x = 2, local_size_y = 2) in;
    void main() {
      o[gl_WorkGroupID.x == 1 && gl_LocalInvocationID.xy == uvec2(0, 1) ? 100000000 : 3] = 5;
    })",
                         {2});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].kind, Kind::out_of_range);
  EXPECT_EQ(found[0].message,
            "test.comp:4: out-of-range write to 'o': index 100000000, bound 8 [group (1, 0, 0), "
            "invocation (0, 1, 0), step 1]");
  EXPECT_THAT(output, ElementsAre(0, 0, 0, 5, 0, 0, 0, 0));
}

TEST_P(Checked, CoversEveryKindOfArray) {
  EXPECT_THAT(
      messages(R"(
    struct S { uint inner[3]; }; shared S s[2]; uint global[4];
    void set(inout uint values[2], int i) { values[i] = 1; }
    void main() {
      uint local[2][5]; uvec2 v = uvec2(0);
      for (uint i = 0; i < 7; ++i) local[1][i] = i;
      s[1].inner[int(o[0]) - 1] = 1;
      o[1] = global[o[0] + 4] + 7;
      uint pair[2]; set(pair, 2);
      o[2] = v[o[0] + 2];
      atomicAdd(o[8], 1);
    })"),
      ElementsAre(says(":3:", "'values'", "index 2, bound 2"),
                  says(":6:", "write to 'local'", "index 5, bound 5", "2 times"),
                  says(":7:", "'s.inner'", "index -1, bound 3"), says(":8:", "read of 'global'"),
                  says(":10:", "'v'"), says(":11:", "atomic on 'o'")));
  EXPECT_EQ(output[1], 7);
}

TEST_P(Checked, CoversVectorValuesAndConstantArrays) {
  EXPECT_THAT(messages(R"(
    const uint table[3] = {1, 2, 3};
    void main() { uvec2 v = uvec2(o[7] + 5);
      o[0] = (v * 2)[o[7] + 2] + (v * 2)[o[7] + 1];
      o[1] = table[o[7] + 3];
    })"),
              ElementsAre(says(":4:", "'a vector'", "index 2, bound 2"), says(":5:", "constant")));
  EXPECT_EQ(output[0], 10);
}

TEST_P(Checked, TakesOptimizedLoopsAndStorageOnlyTypes) {
  optimize = true;
  EXPECT_THAT(messages(R"(
    void main() { uint sum = 0;
      do {
        switch (o[1] % 3) { case 0: sum += 1; case 1: sum += 10; break; default: sum += 100; }
      } while (++o[1] < 4);
      o[0] = sum + o[1];
    })"),
              IsEmpty());
  EXPECT_EQ(output[0], 136);
  if (!device().has(Feature::storage16)) return;
  const auto found =
      run("\n#extension GL_EXT_shader_16bit_storage : require\nbuffer H { float16_t h[]; }; void "
          "main() { o[0] = uint(float(h[o[1] + 2])); }",
          {}, [](const Device& device, Arguments& arguments) {
            arguments.bind("H", device.buffer<Half>(2));
          });
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].message, says("'h'", "index 2, bound 2"));
}

TEST_P(Checked, AFetchIsANoteAndOtherImageAccessFails) {
  const auto found = run(R"(
    uniform texture2D t; uniform sampler how; layout(r32ui) uniform uimage2D image; buffer B { uint v[]; } b[2];
    void main() {
      o[0] = uint(texelFetch(sampler2D(t, how), ivec2(-1, o[1]), 0).x);
      imageStore(image, ivec2(1, 2), uvec4(1));
      imageAtomicAdd(image, ivec2(3, 0), 1u);
      o[2] = imageLoad(image, ivec2(2, 1)).x + b[1].v[1] + b[o[1] + 2].v[0];
    })",
                         {}, [](const Device& device, Arguments& arguments) {
                           arguments.bind("t", device.image(Format::r32f, {4, 4}))
                               .bind("how", Sampler{})
                               .bind("image", device.image(Format::r32ui, {3, 2}))
                               .bind("b", {device.buffer<u32>(1), device.buffer<u32>(2)});
                         });
  ASSERT_EQ(found.size(), 4);
  EXPECT_FALSE(found[0].failure);
  EXPECT_THAT(found[0].message, says(":4:", "fetch from 't'", "index (-1, 0), bound (4, 4)"));
  EXPECT_TRUE(found[1].failure);
  EXPECT_THAT(found[1].index, ElementsAre(1, 2));
  EXPECT_THAT(found[1].bound, ElementsAre(3, 2));
  EXPECT_THAT(found[2].message, says(":6:", "atomic on 'image'"));
  EXPECT_THAT(found[3].message, says(":7:", "'b'", "index 2, bound 2"));
}

TEST_P(Checked, EndsRunawayLoops) {
  for (const bool optimized : {false, true}) {
    optimize = optimized;
    for (const char* loop :
         {"for (uint i = 7; i >= 0; --i) o[1] += i;", "for (;;) { o[1]++; }",
          "do { o[1] += 2; } while (o[1] != 1);",
          "uint x; while (true) { x = o[1] * 2; if (x == 1) break; o[1]++; } o[2] = x;",
          "for (uint i = 0; i < 4; ++i) { i = o[3]; o[1]++; }", "while (o[3] == 0) { barrier(); }",
          "while (gl_LocalInvocationIndex == 3 && o[3] == 0) { o[1]++; } barrier();"}) {
      const auto found =
          run(std::string("layout(local_size_x = 40) in; void main() {\n") + loop + "}", {3});
      ASSERT_EQ(found.size(), 1) << loop;
      EXPECT_EQ(found[0].kind, Kind::runaway_loop) << found[0].message;
      if (!optimized) {
        EXPECT_EQ(found[0].line, 2) << loop;
      }
    }
  }
}

TEST_P(Checked, ALongLoopRunsWholeOrIsReportedAsCut) {
  checks.loop_budget = Checks{}.loop_budget;
  const auto found = run(R"(
    void main() {
      for (uint i = o[1]; i < 10; ++i) o[2]++;
      for (uint i = o[1]; i < 100000; ++i)
        o[0]++;
      for (uint i = o[1]; i < 10; ++i) o[2]++;
    })");
  ASSERT_EQ(found.size(), output[0] == 100000 ? 0 : 1);
  for (const Finding& finding : found) {
    EXPECT_EQ(finding.kind, Kind::loop_cut);
    EXPECT_THAT(finding.message, says("test.comp:4:", "test.comp:5", "65535"));
  }
}

TEST_P(Checked, ARunawayLoopIsNamedWhicheverLimitComesFirst) {
  checks.loop_budget = Checks{}.loop_budget;
  EXPECT_THAT(messages("void main() {\nfor (uint i = 7; i >= 0; --i) o[1] += i; }"),
              ElementsAre(says("test.comp:2:", "loop")));
}

// NVIDIA's driver aligns an array only for its elements, and loads a matrix from the wrong place.
TEST_P(Checked, TheLoopCheckLeavesSharedMatricesAligned) {
  if (device().info().matrix_shapes.empty()) GTEST_SKIP() << "needs cooperative matrices";
  const MatrixShape shape = device().info().matrix_shapes[0];
  checks = {.loops = true};
  const std::string sides = "const uint M = " + std::to_string(shape.m) +
                            ", K = " + std::to_string(shape.k) +
                            ", LANES = " + std::to_string(device().info().subgroup_size) + ";";
  EXPECT_THAT(messages(sides + R"(
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(local_size_x = LANES) in;
    shared uvec2 tile[M * K / 4];
    void main() {
      for (uint i = gl_LocalInvocationIndex; i < M * K / 4; i += LANES)
        tile[i] = uvec2(packHalf2x16(vec2(i + 1)));
      barrier();
      coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
      coopMatLoad(a, tile, 0, K / 4, gl_CooperativeMatrixLayoutRowMajor);
      for (int e = 0; e < a.length(); ++e) atomicMax(o[0], uint(float(a[e])));
    })"),
              IsEmpty());
  EXPECT_EQ(output[0], shape.m * shape.k / 4);
}

TEST_P(Checked, NamesBothLinesOfARace) {
  const auto source = [](const std::string& first, const std::string& second) {
    return R"(
      layout(local_size_x = 64) in; shared uint s[64];
      void main() { uint i = gl_LocalInvocationIndex;
        s[i] = i; )" +
           first + R"(
        uint v = s[63 - i]; )" +
           second + R"(
        s[i] = v; })";
  };
  EXPECT_THAT(messages(source("barrier();", "barrier();"), {5}), IsEmpty());
  EXPECT_THAT(messages(source("memoryBarrierShared();", "barrier();")),
              ::testing::Contains(says("race on shared 's[", "test.comp:4", "test.comp:5")));
  EXPECT_THAT(messages(source("barrier();", "")),
              ElementsAre(says("race on shared 's[", "test.comp:5", "test.comp:6")));
}

TEST_P(Checked, AtomicsComponentsAndManyBarriersAreNoRace) {
  EXPECT_THAT(messages(R"(
    #extension GL_EXT_null_initializer : require
    layout(local_size_x = 4) in; shared uint total = {}; shared uvec4 v; shared uint once, turn;
    void main() { uint i = gl_LocalInvocationIndex;
      atomicAdd(total, 1);
      if (i < 2) v[i] = i;
      if (i == 0) once = 1;
      for (uint n = 0; n < 1100; ++n) { barrier(); if (i == n % 4) turn = n; }
      barrier();
      uvec2 low = v.xy;
      o[i] = total + low.y + once + turn;
    })",
                       {2}),
              IsEmpty());
  EXPECT_EQ(output[3], 1105);
}

TEST_P(Checked, FindsReadsOfUnwrittenSharedMemory) {
  EXPECT_THAT(messages(R"(
    struct S { uint a; uvec2 b; }; shared S s[3]; shared uint count;
    void main() { s[2].a = 1; s[2].b.x = 1;
      o[0] = s[2].b.y;
      atomicAdd(count, 1);
    })"),
              ElementsAre(says(":4:", "'s[2].b.y'", "nothing has written"),
                          says(":5:", "atomic", "'count'")));
}

TEST_P(Checked, AStructMayBeCopiedWithItsUnwrittenPadding) {
  EXPECT_THAT(messages(R"(
    struct P { uint used; uint pad; }; shared P s[2];
    void main() { s[0].used = 1; P first = s[0];
      P second = s[1]; o[0] = first.used + second.used;
    })"),
              ElementsAre(says(":4:", "'s[1].used'")));
}

TEST_P(Checked, FindsTheFirstNonFiniteValueOnRequest) {
  const std::string text = R"(
    buffer F { vec2 f[]; };
    void main() { f[0] = vec2(1);
      f[2] = vec2(1, uintBitsToFloat(o[0] + 0xff800000u));
      f[1].x = uintBitsToFloat(o[0] + 0x7fc00000u); })";
  const auto bind = [](const Device& device, Arguments& arguments) {
    arguments.bind("F", device.buffer<float>(6));
  };
  EXPECT_THAT(run(text, {}, bind), IsEmpty());
  checks.non_finite = true;
  const auto found = run(text, {}, bind);
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].message, says("test.comp:4: -infinity stored to 'f' at index 2"));
}

TEST_P(Checked, PrintsInAStableOrderAndAsserts) {
  checks = {.print = true};
  std::vector<std::string> lines;
  for (const Finding& finding : run(R"(
    #extension GL_ARB_gpu_shader_int64 : require
    layout(local_size_x = 2) in; void main() { int i = int(gl_GlobalInvocationID.x); o[0] = 1;
      debugPrintfEXT("%d: %.1v2f 100%%\n", -i, vec2(i, 0.5));
      if (i == 1) debugPrintfEXT("%04x %c %hu %f %ld %s", 255u, 65, true, 0.25lf, -5000000000l * i);
      crosskern_assert(i != 2);
    })",
                                    {2})) {
    lines.push_back(finding.failure ? finding.message : finding.text);
  }
  EXPECT_THAT(lines, ElementsAre("0: 0.0, 0.5 100%", "-1: 1.0, 0.5 100%",
                                 "00ff A 1 0.250000 -5000000000 %s", "-2: 2.0, 0.5 100%",
                                 "-3: 3.0, 0.5 100%",
                                 says("test.comp:6: assertion failed", "group (1, 0, 0)")));
}

TEST_P(Checked, CountsTheLinesThatDoNotFit) {
  const auto found = run(R"(layout(local_size_x = 64) in; void main() { vec4 v = vec4(o[0]);
    debugPrintfEXT("", v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v); })",
                         {300});
  ASSERT_EQ(found.back().kind, Kind::dropped);
  EXPECT_EQ(found.size() - 1 + found.back().count, 64 * 300);
}

TEST_P(Checked, TheEnvironmentChecksAnUnchangedProgram) {
  const Shader shader =
      glsl("buffer Out { uint o[]; }; void main() { o[4] = 1; debugPrintfEXT(\"hello\"); }");
  const TemporaryFolder folder;
  const ScopedVariable check("CROSSKERN_CHECK", "1");
  const ScopedVariable log("CROSSKERN_LOG", folder.path / "log");
  const Device checked = open_device({.backend = GetParam()});
  Commands commands = checked.commands().label("twice");
  const auto kernel = checked.kernel(shader);
  for (int i = 0; i < 2; ++i)
    commands.dispatch(kernel, Groups{}, Arguments().bind("Out", checked.buffer<u32>(4)));
  EXPECT_THAT(error_of([&] { checked.submit(commands).wait(); }),
              refused(Errc::check_failed, "test.comp:1:", "step 1 'twice', 2 times"));
  std::string first;
  std::getline(std::ifstream(folder.path / "log"), first);
  EXPECT_THAT(first, HasSubstr("hello"));
  EXPECT_THAT(checked.translate(shader), HasSubstr("crosskern_publish"));
  EXPECT_THAT(device().translate(shader), ::testing::Not(HasSubstr("crosskern")));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Checked);

}  // namespace
}  // namespace crosskern::test
