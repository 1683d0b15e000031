// Operands that SPIR-V allows and GLSL does not, and GLSL that only OpenGL's compilers take.
#include <bit>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Operands : public ApiTest {
 protected:
  /// Runs `body` on a block of four numbers of the type `%T`, which `%p0` to `%p3` point to and
  /// `%v0` to `%v3` hold.
  template <class T>
  static std::vector<T> run(const std::vector<T>& values, const std::string& globals,
                            const std::string& body) {
    std::string text =
        "OpCapability Shader\nOpCapability Int64\n%glsl = OpExtInstImport \"GLSL.std.450\"\n"
        "OpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n"
        "OpExecutionMode %main LocalSize 1 1 1\nOpDecorate %Block Block\n"
        "OpDecorate %block DescriptorSet 0\nOpDecorate %block Binding 0\n";
    std::string constants;
    std::string loads;
    for (std::size_t i = 0; i < 4; ++i) {
      const std::string n = std::to_string(i);
      text += "OpMemberDecorate %Block " + n + " Offset " + std::to_string(i * sizeof(T)) + "\n";
      constants += "%c" + n + " = OpConstant %T " + n + "\n";
      loads += "%p" + n + " = OpAccessChain %Pointer %block %i" + n + "\n%v" + n +
               " = OpLoad %T %p" + n + "\n";
      constants +=
          "%i" + n + (sizeof(T) == 4 ? " = OpConstant %T " : " = OpConstant %uint ") + n + "\n";
    }
    text +=
        "%void = OpTypeVoid\n%Main = OpTypeFunction %void\n%T = OpTypeInt " +
        std::to_string(sizeof(T) * 8) + (std::is_signed_v<T> ? " 1\n" : " 0\n") +
        (sizeof(T) == 4 ? "" : "%uint = OpTypeInt 32 0\n") + constants +
        "%Block = OpTypeStruct %T %T %T %T\n%BlockPointer = OpTypePointer StorageBuffer %Block\n"
        "%Pointer = OpTypePointer StorageBuffer %T\n%block = OpVariable %BlockPointer "
        "StorageBuffer\n" +
        globals + "\n%main = OpFunction %void None %Main\n%start = OpLabel\n" + loads + body +
        "\nOpReturn\nOpFunctionEnd\n";
    const Buffer<T> buffer = device().buffer<T>(values);
    device().run(device().kernel(Shader::from_spirv_assembly({text})), Groups{1},
                 Arguments().bind("0.0", buffer));
    return buffer.read();
  }
};

TEST_P(Operands, AtomicsCompareAsTheInstructionSays) {
  EXPECT_THAT(
      run<int>({7, -7, -3, 0}, "",
               "%a = OpAtomicUMax %T %p0 %i1 %i0 %v2\n%b = OpAtomicUMin %T %p1 %i1 %i0 %c2\n"
               "OpStore %p2 %a\nOpStore %p3 %b"),
      ElementsAre(-3, 2, 7, -7));
  EXPECT_THAT(
      run<u32>({7, ~0U, ~2U, 0}, "",
               "%a = OpAtomicSMin %T %p0 %i1 %i0 %v2\n%b = OpAtomicSMax %T %p1 %i1 %i0 %c2"),
      ElementsAre(~2U, 2, ~2U, 0));
}

TEST_P(Operands, AWideExponentIsNotCut) {
  const std::string body =
      "%r = OpExtInst %float %glsl Ldexp %eight %v0\n%n = OpConvertFToS %T %r\nOpStore %p1 %n";
  const std::string globals = "%float = OpTypeFloat 32\n%eight = OpConstant %float 8";
  EXPECT_EQ(run<std::int64_t>({-(std::int64_t{1} << 32), 9, 0, 0}, globals, body)[1], 0);
  EXPECT_EQ(run<std::int64_t>({-2, 9, 0, 0}, globals, body)[1], 2);
}

TEST_P(Operands, ExtendedMultiplication) {
  const auto body = [](const std::string& op) {
    return "%r = " + op +
           " %Pair %v0 %v1\n%low = OpCompositeExtract %T %r 0\n"
           "%high = OpCompositeExtract %T %r 1\nOpStore %p2 %low\nOpStore %p3 %high";
  };
  const std::string pair = "%Pair = OpTypeStruct %T %T";
  const auto product = std::bit_cast<std::array<u32, 2>>(std::int64_t{-2000000001} * 1234567891);
  EXPECT_THAT(run<u32>({0U - 2000000001, 1234567891, 0, 0}, pair, body("OpSMulExtended")),
              ElementsAre(0U - 2000000001, 1234567891, product[0], product[1]));
  constexpr std::uint64_t most = ~std::uint64_t{0};  // (2^64 - 1)(2^64 - 3) = 2^64 (2^64 - 4) + 3
  EXPECT_THAT(run<std::uint64_t>({most, most - 2, 0, 0}, pair, body("OpUMulExtended")),
              ElementsAre(most, most - 2, 3, most - 3));
}

TEST_P(Operands, WholeBlocksAndPartlyUndefinedConstants) {
  EXPECT_THAT(
      run<int>({5, 6, 7, 8},
               "%Pair = OpTypeStruct %T %T\n%unknown = OpUndef %T\n%three = OpSpecConstant %T 3\n"
               "%pair = OpSpecConstantComposite %Pair %three %unknown",
               "%all = OpLoad %Block %block\n%last = OpCompositeExtract %T %all 3\n"
               "%known = OpCompositeExtract %T %pair 0\n"
               "%new = OpCompositeConstruct %Block %last %known %v1 %v0\nOpStore %block %new"),
      ElementsAre(8, 3, 6, 5));
}

TEST_P(Operands, UndefinedBlocksAndArrays) {
  EXPECT_THAT(
      run<int>({5, 6, 7, 8},
               "%unknown = OpUndef %Block\n%List = OpTypeRuntimeArray %T\n%unused = OpUndef %List",
               "%part = OpCompositeInsert %Block %v1 %unknown 2\n"
               "%known = OpCompositeExtract %T %part 2\n"
               "%new = OpCompositeConstruct %Block %known %known %v1 %v0\nOpStore %block %new"),
      ElementsAre(6, 6, 6, 5));
}

TEST_P(Operands, TheClockMovesOn) {
  if (!device().has(Feature::subgroup_clock)) GTEST_SKIP() << "needs a shader clock";
  const Shader shader = glsl(R"(
#extension GL_ARB_shader_clock : require
#extension GL_ARB_gpu_shader_int64 : require
buffer Out { uint64_t o[]; };
void main() { o[0] = clockARB(); o[1] = packUint2x32(clock2x32ARB()); })");
  const auto first = results<std::uint64_t>(shader, 2);
  const auto second = results<std::uint64_t>(shader, 2);
  EXPECT_NE(first[0], second[0]);
  EXPECT_NE(first[1], second[1]);
}

TEST_P(Operands, SharedBlocksOverlapOrAreRefused) {
  const std::string text = R"(#extension GL_EXT_shared_memory_block : require
shared A { uint a; }; shared B { uint b; };
buffer Out { uint o; };
void main() { a = o + 7u; barrier(); o = b; })";
  if (device().has(Feature::shared_memory_blocks)) {
    EXPECT_THAT(results(glsl(text), 1), ElementsAre(7));
  } else {
    EXPECT_THAT(kernel_error(text),
                refused(Errc::unsupported, "test.comp:4", "shared_memory_blocks"));
  }
}

TEST_P(Operands, WhatOnlyOpenGlCompilersTake) {
  EXPECT_THAT(results(glsl(R"(
layout(location = 2, r32ui) uniform uimage2D located;
buffer Out { shared uint o; };
shared uint s;
void main() { s = uint(imageSize(located).x); o = s; })"),
                      1, Arguments().bind("located", device().image(Format::r32ui, {5, 1}))),
              ElementsAre(5));
  EXPECT_THAT(kernel_error("#extension GL_ARB_compute_variable_group_size : enable\n"
                           "layout(local_size_variable) in; void main() {}"),
              refused(Errc::unsupported, "test.comp:1", "GL_ARB_compute_variable_group_size"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Operands);

}  // namespace
}  // namespace crosskern::test
