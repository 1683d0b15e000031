// Memory that a shader fills before it starts: constant tables, and shared blocks.
#include <fmt/format.h>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Tables = ApiTest;

template <class Element>
std::string list_of(int count, const Element& element) {
  std::string text = "{";
  for (int i = 0; i < count; ++i) text += element(i) + ",";
  return text + "};\n";
}

TEST_P(Tables, LargeOnesAreReadFromABuffer) {
  const Shader shader = glsl(
      "struct S { bool odd; vec3 v; double d; mat2 m; }; buffer Out { int o[]; };\n"
      "const int squares[] = " +
      list_of(20'000, [](int i) { return std::to_string(i * i); }) + "S records[] = " +
      list_of(300,
              [](int i) {
                return fmt::format("S({1}, vec3(1, {0}, 3), {0}.25lf, mat2(1, 2, {0}, 4))", i,
                                   i % 2 == 1);
              }) +
      "int changed[] = " + list_of(520, [](int i) { return std::to_string(i); }) + R"(
      void main() {
        int i = o[0] + 299; S s = records[i]; changed[i] += 1;
        o[0] = squares[i + 19700] - squares[i]; o[1] = int(s.odd) + int(s.v.y) + int(s.d * 4.0);
        o[2] = int(records[i - 1].m[i - 298].x) + int(records[i - 1].odd); o[3] = changed[i];
      })");
  EXPECT_THAT(results<int>(shader, 4), ElementsAre(19'999 * 19'999 - 299 * 299, 1497, 298, 300));
  EXPECT_EQ(shader.reflect().resources.size(), 1);
}

TEST_P(Tables, AnIndexPastOneIsStillFound) {
  DeviceOptions checked = options();
  checked.checks.bounds = true;
  checked.on_finding = nullptr;
  const Device checking = open_device(checked);
  const Shader shader =
      glsl("const int t[] = " + list_of(600, [](int i) { return std::to_string(i); }) +
           "buffer Out { int o; }; void main() { o = t[o] + 1; }");
  const auto out = checking.buffer<int>({599});
  const auto run = [&] {
    checking.run(checking.kernel(shader), Groups{}, Arguments().bind("Out", out));
    return out.read();
  };
  EXPECT_THAT(run(), ElementsAre(600));
  EXPECT_THAT(error_of(run), refused(Errc::check_failed, "test.comp:2", "600"));
}

TEST_P(Tables, ASharedBlockClearsTheOnesThatItOverlaps) {
  if (!device().has(Feature::shared_memory_blocks)) GTEST_SKIP() << "needs shared blocks";
  const Shader shader = Shader::from_spirv_assembly({R"(
    OpCapability Shader OpCapability WorkgroupMemoryExplicitLayoutKHR
    OpExtension "SPV_KHR_workgroup_memory_explicit_layout" OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %out %cleared %used OpExecutionMode %main LocalSize 1 1 1
    OpName %out "Out" OpDecorate %B Block OpMemberDecorate %B 0 Offset 0
    OpDecorate %out DescriptorSet 0 OpDecorate %out Binding 0
    OpDecorate %cleared Aliased OpDecorate %used Aliased
    %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %B = OpTypeStruct %uint
    %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %null = OpConstantNull %B
    %buffer = OpTypePointer StorageBuffer %B %result = OpTypePointer StorageBuffer %uint
    %block = OpTypePointer Workgroup %B %word = OpTypePointer Workgroup %uint
    %out = OpVariable %buffer StorageBuffer
    %cleared = OpVariable %block Workgroup %null %used = OpVariable %block Workgroup
    %main = OpFunction %void None %fn %start = OpLabel
    %p = OpAccessChain %word %used %zero %old = OpAtomicIAdd %uint %p %one %zero %one
    %o = OpAccessChain %result %out %zero %all = OpAtomicOr %uint %o %one %zero %old
    OpReturn OpFunctionEnd)"});
  const auto out = device().buffer<u32>(1);
  device().run(device().kernel(shader), Groups{200}, Arguments().bind("Out", out));
  EXPECT_THAT(out.read(), ElementsAre(0));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Tables);

}  // namespace
}  // namespace crosskern::test
