// Cooperative matrices, against a product on the CPU.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Matrices : public ApiTest {};

// A passes through shared words of two halves, column by column. Each lane's elements are counted
// once, whichever they are. Only OpenGL takes a subgroup that spans rows.
TEST_P(Matrices, AProductIsRightInEveryLayout) {
  const DeviceInfo& info = device().info();
  if (!device().has(Feature::cooperative_matrix)) GTEST_SKIP() << "needs cooperative matrices";
  const auto [m, n, k] = info.matrix_shapes.empty() ? MatrixShape{16, 8, 8} : info.matrix_shapes[0];
  const auto text = [](u32 number) { return std::to_string(number); };
  const Shader shader = glsl(
      R"(#pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(local_size_x = LANES / ROWS, local_size_y = ROWS) in;
    buffer A { f16vec4 a[]; }; buffer B { float16_t b[]; }; buffer Out { float total; float c[]; };
    shared uvec4 packed_a[M * K / 8];
    void main() {
      coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> left;
      coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> right;
      coopMatLoad(left, a, 0, K / 4, gl_CooperativeMatrixLayoutRowMajor);
      coopMatStore(-left, packed_a, 0, M / 8, gl_CooperativeMatrixLayoutColumnMajor);
      barrier();
      coopMatLoad(left, packed_a, 0, M / 8, gl_CooperativeMatrixLayoutColumnMajor);
      coopMatLoad(right, b, 0, K, gl_CooperativeMatrixLayoutColumnMajor);
      coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sum =
          coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>(1);
      sum = coopMatMulAdd(left, right, sum) * 2.0 + sum;
      float own = 0;
      for (int i = 0; i < sum.length(); ++i) own += sum[i];
      own = subgroupAdd(own);
      if (gl_LocalInvocationIndex == 0) total = own;
      coopMatStore(sum, c, 3, N, gl_CooperativeMatrixLayoutRowMajor);
    })",
      {.defines = {{"M", text(m)},
                   {"N", text(n)},
                   {"K", text(k)},
                   {"LANES", text(info.subgroup_size)},
                   {"ROWS", GetParam() == Backend::gl ? "2" : "1"}}});
  std::vector<Half> a;
  std::vector<Half> b;
  for (u32 i = 0; i < m * k; ++i) a.emplace_back(i % 7);
  for (u32 i = 0; i < k * n; ++i) b.emplace_back(i % 5 - 2.0);
  std::vector<float> expected(4);
  for (u32 i = 0; i < m * n; ++i) {
    float sum = 1;
    for (u32 j = 0; j < k; ++j) sum -= float(a[i / n * k + j]) * float(b[i % n * k + j]);
    expected.push_back(2 * sum + 1);
    expected[0] += expected.back();
  }
  EXPECT_EQ(
      results<float>(
          shader, expected.size(),
          Arguments().bind("A", device().buffer<Half>(a)).bind("B", device().buffer<Half>(b))),
      expected);
}

TEST_P(Matrices, OneThatIsConvertedAndBackIsRounded) {
  const DeviceInfo& info = device().info();
  if (!device().has(Feature::cooperative_matrix)) GTEST_SKIP() << "needs cooperative matrices";
  const auto shape = info.matrix_shapes.empty() ? MatrixShape{16, 8, 8} : info.matrix_shapes[0];
  const Shader shader = glsl(R"(
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
    layout(local_size_x_id = 0) in;
    layout(constant_id = 1) const uint M = 8;
    layout(constant_id = 2) const uint N = 8;
    #define Matrix(T) coopmat<T, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>
    buffer Ints { int ints[]; };
    buffer Floats { float floats[]; };
    void main() {
      Matrix(int) i;
      Matrix(float) f;
      coopMatLoad(i, ints, 0, N, gl_CooperativeMatrixLayoutRowMajor);
      coopMatLoad(f, floats, 0, N, gl_CooperativeMatrixLayoutRowMajor);
      i = Matrix(int)(Matrix(float)(i));
      f = Matrix(float)(Matrix(float16_t)(f));
      coopMatStore(i, ints, 0, N, gl_CooperativeMatrixLayoutRowMajor);
      coopMatStore(f, floats, 0, N, gl_CooperativeMatrixLayoutRowMajor);
    })");
  const Kernel kernel = device().kernel(
      shader, {.constants = {{"0", info.subgroup_size}, {"M", shape.m}, {"N", shape.n}}});
  const std::size_t size = std::size_t{shape.m} * shape.n;
  const auto ints = device().buffer<std::int32_t>(std::vector<std::int32_t>(size, 16777217));
  const auto floats = device().buffer<float>(std::vector<float>(size, 2048.5F));
  device().run(kernel, Groups{}, Arguments().bind("Ints", ints).bind("Floats", floats));
  EXPECT_EQ(ints.read(), std::vector<std::int32_t>(size, 16777216));
  EXPECT_EQ(floats.read(), std::vector<float>(size, 2048.0F));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Matrices);

}  // namespace
}  // namespace crosskern::test
