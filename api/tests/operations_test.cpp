// Types and operations: each gives Vulkan's answer, or is refused with its feature and line.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Operations : public ApiTest {
 protected:
  /// The body is on line 4. `z` is a zero that no compiler can see.
  static std::string source(const std::string& extension, const std::string& globals,
                            const std::string& body) {
    return (extension.empty() ? "" : "#extension " + extension + " : require") +
           "\nbuffer Out { int o[]; };\n" + globals +
           "\nvoid main() { int z = o[o.length() - 1]; " + body + " }";
  }
  static std::vector<int> run(const std::string& text, std::size_t count) {
    std::vector<int> values = results<int>(glsl(text), count + 1);
    values.pop_back();
    return values;
  }
  static void runs_or_refuses(Feature feature, const std::string& text,
                              const std::vector<int>& expected) {
    if (device().has(feature)) {
      EXPECT_EQ(run(text, expected.size()), expected) << text;
    } else {
      EXPECT_THAT(kernel_error(text),
                  refused(Errc::unsupported, "test.comp:4", std::string(name(feature))))
          << text;
    }
  }
};

TEST_P(Operations, RemainderTakesTheDividendsSign) {
  EXPECT_THAT(run(source("", "",
                         "o[0] = (z - 7) % 3; o[1] = (z + 7) % -3; ivec2 v = (z + ivec2(-8, -9)) % "
                         "-3; o[2] = v.x; o[3] = v.y;"),
                  4),
              ElementsAre(-1, 1, -2, 0));
}

TEST_P(Operations, AssemblyKeepsTheMeaningOfOpSMod) {
  const Shader shader = Shader::from_spirv_assembly({R"(
    OpCapability Shader
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    OpName %block "Out"
    OpDecorate %block Block
    OpMemberDecorate %block 0 Offset 0
    OpDecorate %out DescriptorSet 0
    OpDecorate %out Binding 0
    %void = OpTypeVoid
    %function = OpTypeFunction %void
    %int = OpTypeInt 32 1
    %block = OpTypeStruct %int
    %block_pointer = OpTypePointer StorageBuffer %block
    %int_pointer = OpTypePointer StorageBuffer %int
    %out = OpVariable %block_pointer StorageBuffer
    %zero = OpConstant %int 0
    %three = OpConstant %int 3
    %seven = OpConstant %int 7
    %main = OpFunction %void None %function
    %start = OpLabel
    %cell = OpAccessChain %int_pointer %out %zero
    %z = OpLoad %int %cell
    %negative = OpISub %int %z %seven
    %rest = OpSMod %int %negative %three
    OpStore %cell %rest
    OpReturn
    OpFunctionEnd)"});
  EXPECT_THAT(results<int>(shader, 1), ElementsAre(2));
}

TEST_P(Operations, TrinaryMinimaAndMaxima) {
  EXPECT_THAT(run(source("GL_AMD_shader_trinary_minmax", "",
                         "o[0] = min3(z + 2, -1, 5); o[1] = int(max3(z + 2.0, 7.0, 5.0)); o[2] = "
                         "int(mid3(uint(z) + 9u, 1u, 5u));"),
                  3),
              ElementsAre(-1, 7, 5));
}

TEST_P(Operations, InitializedSharedMemoryStartsAtZeroInEveryGroup) {
  const Shader shader =
      glsl(source("GL_EXT_null_initializer",
                  "layout(local_size_x = 4) in; struct S { int a; int b[3][2]; }; shared S s[5] = "
                  "{}; shared int n = {};",
                  "uint i = gl_LocalInvocationIndex + 1; atomicAdd(o[0], s[i].a + s[i].b[2][1] + n "
                  "+ 1); barrier(); s[i].a = s[i].b[2][1] = n = 100;"));
  const auto out = device().buffer<int>(2);
  device().run(device().kernel(shader), Groups{200}, Arguments().bind("Out", out));
  EXPECT_EQ(out.read()[0], 800);
}

TEST_P(Operations, FloatAtomics) {
  const std::string cell = "layout(local_size_x = 8) in; shared float f;";
  const std::string start = "f = 1.0; barrier(); ";
  const std::string end = " barrier(); o[0] = int(f);";
  for (const char* extension : {"GL_EXT_shader_atomic_float", "GL_NV_shader_atomic_float"}) {
    runs_or_refuses(Feature::float_atomics,
                    source(extension, cell, start + "atomicAdd(f, 0.5);" + end), {5});
  }
  runs_or_refuses(Feature::float_atomic_min_max,
                  source("GL_EXT_shader_atomic_float2", cell,
                         start + "atomicMax(f, float(gl_LocalInvocationIndex));" + end),
                  {7});
}

TEST_P(Operations, WideAndNarrowNumbers) {
  const std::string types = "GL_EXT_shader_explicit_arithmetic_types";
  runs_or_refuses(
      Feature::int64,
      source(types, "",
             "o[0] = int(((int64_t(z) + 3) << 40) >> 39); o[1] = int((int64_t(z) - 7) % 3);"),
      {6, -1});
  runs_or_refuses(Feature::float64,
                  source("", "", "o[0] = int((double(z) + 1e15lf + 3) - 1e15lf * double(z + 1));"),
                  {3});
  runs_or_refuses(Feature::float16,
                  source(types, "", "o[0] = int(float16_t(z + 2049) * float16_t(2));"), {4096});
  runs_or_refuses(Feature::int16,
                  source(types, "", "o[0] = int(uint16_t(z + 65539) + uint16_t(1));"), {4});
  runs_or_refuses(Feature::int8, source(types, "", "o[0] = int(uint8_t(z + 259));"), {3});
  runs_or_refuses(Feature::int64_atomics,
                  "#extension GL_ARB_gpu_shader_int64 : require\n#extension "
                  "GL_EXT_shader_atomic_int64 : require\n"
                  "buffer Out { int o[]; }; shared uint64_t w;\nvoid main() { w = 1; atomicAdd(w, "
                  "1ul << 33); o[0] = int(w >> 32); }",
                  {2});
}

TEST_P(Operations, BitcastsThatRegroupKeepEveryBit) {
  const std::string types = "GL_EXT_shader_explicit_arithmetic_types";
  runs_or_refuses(Feature::int64,
                  source(types, "",
                         "int64_t w = packInt2x32(ivec2(z - 1, 2)); o[0] = int(w >> 32); ivec2 v = "
                         "unpackInt2x32(-w); o[1] = v.x; o[2] = v.y;"),
                  {2, 1, -3});
  runs_or_refuses(
      Feature::int16,
      source(types, "", "int w = pack32(i16vec2(z - 2, 1)); o[0] = w; o[1] = int(unpack16(-w).y);"),
      {0x1fffe, -2});
  runs_or_refuses(
      Feature::int8,
      source(types, "", "o[0] = pack32(i8vec4(z - 1, 2, 3, 4)); o[1] = int(unpack8(z - 512).y);"),
      {0x040302ff, -2});
  runs_or_refuses(
      Feature::float16,
      source(types, "",
             "o[0] = int(float(unpackFloat2x16(packFloat2x16(f16vec2(vec2(z, 3)))).y));"),
      {3});
}

TEST_P(Operations, ABallotHasOnlyTheSubgroupsBits) {
  runs_or_refuses(Feature::subgroup_ballot,
                  source("GL_KHR_shader_subgroup_ballot", "",
                         "uvec4 others = ~subgroupBallot(z == 0); o[0] = int(gl_SubgroupSize - "
                         "subgroupBallotBitCount(others)); o[1] = int(gl_SubgroupSize - "
                         "subgroupBallotFindMSB(others));"),
                  {1, 1});
}

TEST_P(Operations, Subgroups) {
  const std::string group = "layout(local_size_x = 4) in;";
  runs_or_refuses(
      Feature::subgroup_vote,
      source("GL_KHR_shader_subgroup_vote", group,
             "o[0] = int(subgroupAny(gl_LocalInvocationIndex == 2)); o[1] = "
             "int(subgroupAll(gl_LocalInvocationIndex == 2)); o[2] = int(subgroupAllEqual(z));"),
      {1, 0, 1});
  runs_or_refuses(Feature::subgroup_ballot,
                  source("GL_KHR_shader_subgroup_ballot", group,
                         "o[0] = int(subgroupBallotBitCount(subgroupBallot(gl_SubgroupInvocationID "
                         "!= 1))); o[1] = subgroupBroadcast(int(gl_LocalInvocationIndex), 2); if "
                         "(subgroupElect()) atomicAdd(o[2], 1);"),
                  {3, 2, 1});
  runs_or_refuses(Feature::subgroup_arithmetic,
                  source("GL_KHR_shader_subgroup_arithmetic", group,
                         "o[0] = subgroupAdd(int(gl_LocalInvocationIndex));"),
                  {6});
  runs_or_refuses(Feature::subgroup_shuffle,
                  source("GL_KHR_shader_subgroup_shuffle", group,
                         "o[0] = subgroupShuffle(int(gl_LocalInvocationIndex), 3);"),
                  {3});
  runs_or_refuses(Feature::subgroup_basic,
                  source("GL_KHR_shader_subgroup_basic", group, "o[0] = int(gl_SubgroupID) + 1;"),
                  {1});
  runs_or_refuses(Feature::subgroup_basic,
                  source("GL_KHR_shader_subgroup_basic", group, "subgroupBarrier(); o[0] = 1;"),
                  {1});
}

TEST_P(Operations, OrderedAtomicsAndVolatileKeepTheirMeaning) {
  const std::string text =
      source("GL_KHR_memory_scope_semantics", "coherent volatile buffer V { int v; };",
             "atomicStore(v, 4, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease); "
             "o[0] = v;");
  EXPECT_THAT(results<int>(glsl(text), 1, Arguments().bind("V", device().buffer<int>(1))),
              ElementsAre(4));
  EXPECT_THAT(device().translate(glsl(text)),
              ::testing::AnyOf(AllOf(HasSubstr("volatile"), HasSubstr("memoryBarrier")),
                               HasSubstr("Volatile")));
}

TEST_P(Operations, MediumpComputesIn32BitsAndPrintfIsIgnored) {
  const Shader shader = glsl(R"(#version 310 es
    buffer Out { float o[]; };
    void main() { mediump float x = o[0] + 4097.0; o[0] = x; })");
  EXPECT_THAT(results<float>(shader, 1), ElementsAre(4097));
  EXPECT_THAT(device().translate(shader), ::testing::Not(HasSubstr("RelaxedPrecision")));
  EXPECT_THAT(run(source("GL_EXT_debug_printf", "", "debugPrintfEXT(\"%d\", z); o[0] = 1;"), 1),
              ElementsAre(1));
}

TEST_P(Operations, DerivativesNeedAGroupLayout) {
  const std::string extension = "GL_NV_compute_shader_derivatives";
  const std::string body = "o[0] = int(dFdx(3.0 * float(gl_LocalInvocationIndex)));";
  runs_or_refuses(
      Feature::derivatives,
      source(extension, "layout(local_size_x = 4, derivative_group_linearNV) in;", body), {3});
  EXPECT_THAT(kernel_error(source(extension, "", body)),
              refused(Errc::unsupported, "test.comp:4", "derivative"));
}

TEST_P(Operations, CapabilitiesOutsideTheListAreRefused) {
  EXPECT_THAT(kernel_error(source("GL_ARB_sparse_texture2", "uniform sampler2D t;",
                                  "vec4 c; o[0] = sparseTexelFetchARB(t, ivec2(0), 0, c);")),
              refused(Errc::unsupported, "test.comp:4", "SparseResidency"));
  // Older versions of glslang refuse these two themselves.
  EXPECT_THAT(
      kernel_error(source("GL_EXT_float_e4m3", "", "o[0] = int(float(floate4m3_t(float(z))));")),
      refused(Errc::unsupported, "test.comp:"));
  if (device().has(Feature::cooperative_matrix)) return;
  EXPECT_THAT(
      kernel_error(source(
          "GL_KHR_cooperative_matrix", "",
          "coopmat<float, 3, 8, 8, 2> m = coopmat<float, 3, 8, 8, 2>(z); o[0] = int(m[0]);")),
      refused(Errc::unsupported, "test.comp:", "cooperative_matrix"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Operations);

}  // namespace
}  // namespace crosskern::test
