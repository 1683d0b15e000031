// What a Vulkan driver asks beyond capabilities: on real devices, and against made-up rules.
#include "backend_vulkan/rules.hpp"

#include "frontend/glsl.hpp"
#include "frontend/shader_state.hpp"
#include "helpers.hpp"
#include "program/specialize.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

using ::testing::AnyOf;
using vulkan::AtomicMemory;
using vulkan::FloatAtomic;
using vulkan::Independence;
using vulkan::Rules;

std::string with(const std::vector<std::string>& extensions, const std::string& text) {
  std::string lines;
  for (const std::string& each : extensions) lines += "#extension GL_" + each + " : require\n";
  return lines + "#line 1\n" + text;
}

std::string matrix_shader(u32 width, MatrixShape shape) {
  return "#pragma use_vulkan_memory_model\n" +
         with({"KHR_cooperative_matrix", "KHR_memory_scope_semantics",
               "EXT_shader_explicit_arithmetic_types_float16"},
              "layout(local_size_x = " + std::to_string(width) + ") in; const int M = " +
                  std::to_string(shape.m) + ", N = " + std::to_string(shape.n) +
                  ", K = " + std::to_string(shape.k) + R"(; buffer Out { float o[]; };
    void main() { coopMatStore(coopMatMulAdd(coopmat<float16_t, 3, M, K, 0>(float16_t(o[1] + 2.0)), coopmat<float16_t, 3, K, N, 1>(float16_t(3)), coopmat<float, 3, M, N, 2>(1.0)), o, 4, N, 0); })");
}

// Under validation, a kernel that breaks a rule fails these tests.
class DriverRules : public ApiTest {
 protected:
  /// Whether a kernel is accepted is known for CI's drivers. Another may accept or refuse it.
  static ::testing::Matcher<std::string> outcome(bool mesa_accepts,
                                                 const ::testing::Matcher<std::string>& refusal) {
    if (!device().info().name.starts_with("llvmpipe")) return AnyOf("no error", refusal);
    return mesa_accepts ? ::testing::Matcher<std::string>("no error") : refusal;
  }
};

TEST_P(DriverRules, TheLargestGroupOfTheSmallestSubgroupsRunsOrIsRefused) {
  if (!device().has(Feature::subgroup_size_control)) GTEST_SKIP() << "needs subgroup sizes";
  const DeviceInfo& info = device().info();
  const u32 size = std::min(info.limits.group_invocations, info.limits.group_size[0]);
  const Shader shader = glsl("layout(local_size_x = " + std::to_string(size) +
                             ") in; buffer Out { uint o; }; void main() { atomicAdd(o, 1u); }");
  EXPECT_THAT(error_of([&] {
                EXPECT_EQ(results(shader, 1, {}, {.subgroup_size = info.min_subgroup_size})[0],
                          size);
              }),
              // Lavapipe allows 32 subgroups.
              outcome(GetParam() == Backend::gl || size <= 32 * info.min_subgroup_size,
                      refused(Errc::limit_exceeded, "with subgroups of")));
}

TEST_P(DriverRules, AnExchangeOfDoublesRunsOrIsRefused) {
  const Shader shader = glsl(with({"EXT_shader_atomic_float"}, R"(buffer Out { double o[]; };
    void main() { o[1] = atomicExchange(o[0], 0.1lf) + 2.0; })"));
  EXPECT_THAT(error_of([&] { EXPECT_THAT(results<double>(shader, 2), ElementsAre(0.1, 2)); }),
              outcome(false, refused(Errc::unsupported, "test.comp:2")));
}

TEST_P(DriverRules, NoKnownGapReachesTheDriver) {
  for (const std::string code : {"f = atomicLoad(f, 1, 0, 0);", "atomicStore(f, 1.0, 1, 0, 0);",
                                 "imageAtomicMax(im, 0, f);"}) {
    EXPECT_THAT(kernel_error(with({"EXT_shader_atomic_float", "EXT_shader_atomic_float2",
                                   "KHR_memory_scope_semantics"},
                                  "buffer B { float f; }; layout(r32f) uniform image1D im;"
                                  "void main() {" +
                                      code + "}")),
                outcome(GetParam() == Backend::vulkan, refused(Errc::unsupported, "test.comp:1")));
  }
}

TEST_P(DriverRules, MatricesRunOnlyInListedShapesAndWholeSubgroups) {
  const DeviceInfo& info = device().info();
  if (info.matrix_shapes.empty()) GTEST_SKIP() << "needs cooperative matrices";
  const MatrixShape shape = info.matrix_shapes[0];
  const u32 width = info.max_subgroup_size;
  const std::vector<float> values =
      results<float>(glsl(matrix_shader(width, shape)), 4 + shape.m * shape.n);
  EXPECT_THAT(std::span(values).subspan(4), Each(6 * shape.k + 1));
  if (GetParam() == Backend::reference) return;  // It runs the shapes of every device.
  EXPECT_THAT(kernel_error(matrix_shader(width, {shape.m + 1, shape.n, shape.k})),
              refused(Errc::unsupported, "test.comp:2", "cooperative matrix of"));
  EXPECT_THAT(kernel_error(matrix_shader(1, shape)),
              refused(Errc::unsupported, "multiple of the subgroup size"));
}

TEST_P(DriverRules, AnExtensionThatNothingUsesIsNoObstacle) {
  const Shader shader = Shader::from_spirv_assembly({R"(
    OpCapability Shader
    OpExtension "SPV_AMD_gcn_shader"
    OpExtension "SPV_KHR_ray_query"
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main"
    OpExecutionMode %main LocalSize 1 1 1
    %void = OpTypeVoid
    %type = OpTypeFunction %void
    %main = OpFunction %void None %type
    %start = OpLabel
    OpReturn
    OpFunctionEnd)"});
  EXPECT_EQ(error_of([&] {
              device().run(device().kernel(shader), Groups{}, {});
              device().wait();
            }),
            "no error");
}

TEST_P(DriverRules, ASeparateSamplerGivesAnIntegerTextureAnIntegerBorder) {
  const Image image = device().image(Format::r32ui, {1, 1});
  image.write(std::vector<u32>{9});
  const Shader shader = glsl(R"(buffer Out { uvec4 o[]; }; uniform utexture2D t; uniform sampler s;
    void main() { o[0] = textureLod(usampler2D(t, s), vec2(0.5), 0); o[1] = textureLod(usampler2D(t, s), vec2(3), 0); })");
  const std::vector<u32> values =
      results(shader, 8,
              Arguments().bind("t", image).bind("s", Sampler{.address = Address::clamp_to_border}));
  EXPECT_THAT(values, ElementsAre(9, 0, 0, 1, 0, 0, 0, 1));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(DriverRules);

spirv::Module module_of(const std::string& text) {
  return detail::specialize(detail::Handles::state(glsl(text))->module, {}).module;
}

std::string verdict(const Rules& rules, spirv::Module module,
                    const backend::KernelDescription& description = {}) {
  return error_of([&] {
    vulkan::require_rules(rules, {.name = "made up", .subgroup_size = 8, .max_subgroup_size = 8},
                          description, module);
  });
}

TEST(VulkanRules, WideAtomicsGoByMemory) {
  const spirv::Module module = module_of(with({"EXT_shader_atomic_int64", "ARB_gpu_shader_int64"},
                                              R"(buffer B { uint64_t b; }; shared uint64_t s;
    void main() { atomicAdd(b, 1ul);
    atomicAdd(s, 1ul); })"));
  Rules rules{.int64_atomics = {AtomicMemory::buffer}};
  EXPECT_THAT(verdict(rules, module), refused(Errc::unsupported, ":3:", "in shared memory"));
  rules.int64_atomics.insert(AtomicMemory::shared);
  EXPECT_EQ(verdict(rules, module), "no error");
}

TEST(VulkanRules, FloatAtomicsGoByMemoryAndKind) {
  const spirv::Module module =
      module_of(with({"EXT_shader_atomic_float"}, R"(buffer B { float b; }; shared float s;
    layout(r32f) uniform image2D i; void main() { atomicAdd(b, 1.0);
    atomicExchange(s, 1.0);
    imageAtomicAdd(i, ivec2(0), 1.0); })"));
  Rules rules;
  EXPECT_THAT(verdict(rules, module), refused(Errc::unsupported, ":2:", "sums", "buffers"));
  rules.float_atomics.insert({AtomicMemory::buffer, 32, FloatAtomic::add});
  rules.float_atomics.insert({AtomicMemory::shared, 32, FloatAtomic::add});
  EXPECT_THAT(verdict(rules, module), refused(Errc::unsupported, ":3:", "exchanges", "shared"));
  rules.float_atomics.insert({AtomicMemory::shared, 32, FloatAtomic::exchange});
  EXPECT_THAT(verdict(rules, module), refused(Errc::unsupported, ":4:", "32-bit floats in images"));
  rules.float_atomics.insert({AtomicMemory::image, 32, FloatAtomic::add});
  EXPECT_EQ(verdict(rules, module), "no error");
}

TEST(VulkanRules, SubgroupOperationsOnOtherWidthsNeedTheirFeature) {
  const auto on = [](const std::string& call) {
    return module_of(
        with({"KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_vote", "ARB_gpu_shader_int64",
              "EXT_shader_subgroup_extended_types_int64"},
             "buffer B { i64vec2 l; double d; int i; bool b; };\nvoid main() { " + call + "; }"));
  };
  EXPECT_EQ(verdict({}, on("d = subgroupAdd(d); i = subgroupMax(i); b = subgroupElect()")),
            "no error");
  for (const char* call : {"l = subgroupAdd(l)", "b = subgroupAllEqual(l.x)"}) {
    EXPECT_THAT(verdict({}, on(call)), refused(Errc::unsupported, ":2:", "int64_t"));
    EXPECT_EQ(verdict({.subgroup_extended_types = true}, on(call)), "no error");
  }
}

TEST(VulkanRules, TightBlocksNeedTheirFeatures) {
  const auto uniform = [](const std::string& packing) {
    return module_of("layout(" + packing +
                     ") uniform U { float u[2]; }; buffer B { float b[2]; };\n" +
                     "void main() { b[1] = u[1]; }");
  };
  EXPECT_EQ(verdict({}, uniform("std140")), "no error");
  EXPECT_THAT(verdict({}, uniform("std430")), refused(Errc::unsupported, ":2:", "std140"));
  EXPECT_EQ(verdict({.std430_uniform_blocks = true}, uniform("std430")), "no error");

  const auto shared = [](const std::string& packing) {
    return module_of(
        with({"EXT_shared_memory_block", "EXT_scalar_block_layout"},
             "layout(" + packing + ") shared S { vec3 s[2]; };\nvoid main() { s[1].x = 1.0; }"));
  };
  EXPECT_EQ(verdict({}, shared("std430")), "no error");
  EXPECT_THAT(verdict({}, shared("scalar")), refused(Errc::unsupported, ":2:", "scalar layout"));
  EXPECT_EQ(verdict({.scalar_shared_blocks = true}, shared("scalar")), "no error");
}

TEST(VulkanRules, FloatModesDifferOnlyWhereWidthsAreIndependent) {
  const auto modes = [](u32 other_width) {
    spirv::Module module = module_of("void main() {}");
    const spirv::Id main = module.entry_points[0].function;
    module.modes.push_back(
        {spv::OpExecutionMode, 0, 0, {main, spv::ExecutionModeRoundingModeRTE, 16}});
    module.modes.push_back(
        {spv::OpExecutionMode, 0, 0, {main, spv::ExecutionModeRoundingModeRTZ, other_width}});
    return module;
  };
  const auto tied = refused(Errc::unsupported, "rounding mode");
  EXPECT_EQ(verdict({.denormals = Independence::none}, modes(64)), "no error");
  EXPECT_EQ(verdict({.rounding = Independence::only_32_bits}, modes(32)), "no error");
  EXPECT_THAT(verdict({.rounding = Independence::only_32_bits}, modes(64)), tied);
  EXPECT_THAT(verdict({.rounding = Independence::none}, modes(32)), tied);
}

TEST(VulkanRules, CountsResourcesOfAllKindsAndSubgroups) {
  const spirv::Module module =
      module_of("layout(local_size_x = 8, local_size_y = 4) in; void main() {}");
  const backend::KernelDescription description{
      .slots = {{ResourceKind::storage_buffer, 2}, {ResourceKind::texture, 3}}, .subgroup_size = 8};
  EXPECT_EQ(verdict({.most_subgroups = 4, .most_descriptors = 5}, module, description), "no error");
  EXPECT_THAT(verdict({.most_subgroups = 3, .most_descriptors = 5}, module, description),
              refused(Errc::limit_exceeded, "32 invocations", "limit of 24"));
  EXPECT_THAT(verdict({.most_subgroups = 4, .most_descriptors = 4}, module, description),
              refused(Errc::limit_exceeded, "5 resources"));
}

TEST(VulkanRules, TheSubgroupSizeThatAShaderReadsIsRequired) {
  const DeviceInfo varying{.subgroup_size = 32,
                           .min_subgroup_size = 8,
                           .max_subgroup_size = 32,
                           .limits = {.group_invocations = 1024}};
  const auto required = [&](const std::string& value, u32 most_subgroups, u32 asked = 0) {
    const spirv::Module module = module_of(with(
        {"KHR_shader_subgroup_basic"}, "buffer B { uint o; }; void main() { o = " + value + "; }"));
    return required_subgroup_size(Rules{.most_subgroups = most_subgroups}, varying,
                                  {.subgroup_size = asked}, module);
  };
  EXPECT_EQ(required("gl_SubgroupSize", 64), 32);
  EXPECT_EQ(required("gl_SubgroupSize", 64, 16), 16);
  EXPECT_EQ(required("gl_SubgroupSize", 16), 0);
  EXPECT_EQ(required("1", 64), 0);
}

TEST(VulkanRules, AProductMustMatchOneRow) {
  if (!detail::compiles_cooperative_matrices())
    GTEST_SKIP() << "needs a glslang with cooperative matrices";
  const spirv::Module module = module_of(matrix_shader(8, {32, 16, 8}));
  const auto row = [](u32 m, u32 n, u32 k, bool or_multiples = false) {
    return vulkan::MatrixProduct{m, n, k, {0, 0, 1, 1}, spv::ScopeSubgroup, or_multiples};
  };
  EXPECT_EQ(verdict({.products = {row(32, 16, 8)}}, module), "no error");
  EXPECT_EQ(verdict({.products = {row(16, 8, 8, true)}}, module), "no error");
  EXPECT_THAT(verdict({.products = {row(16, 8, 16, true)}}, module),
              refused(Errc::unsupported, "matrix of 32 x 8 float16_t"));
  EXPECT_THAT(verdict({.products = {row(32, 4, 8), row(4, 16, 8), row(32, 16, 4)}}, module),
              refused(Errc::unsupported, "cooperative product"));
}

}  // namespace
}  // namespace crosskern::test
