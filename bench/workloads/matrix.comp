#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
// The ceiling of matrix units: each subgroup adds `rounds` f16 products to each of CHAINS f32 sums,
// all in registers.

layout(local_size_x = 128) in;
layout(constant_id = 0) const uint M = 16;
layout(constant_id = 1) const uint N = 16;
layout(constant_id = 2) const uint K = 16;
layout(binding = 0, std430) writeonly restrict buffer Result { float result[]; };
layout(push_constant) uniform Parameters {
  float factor;
  uint rounds;
};

const uint CHAINS = 8;
#define MatrixA coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA>
#define MatrixB coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

shared uvec4 cells[K * N / 8];

void main() {
  MatrixA a = MatrixA(factor);
  Sums sums[CHAINS];
  [[unroll]] for (uint i = 0; i < CHAINS; ++i) sums[i] = Sums(i);

  // A driver that knew all elements to be equal could compute a part of each product only.
  uint id = gl_LocalInvocationIndex;
  if (id < cells.length()) cells[id] = uvec4(packHalf2x16(vec2(factor)));
  barrier();
  MatrixB b;
  coopMatLoad(b, cells, 0, N / 8, gl_CooperativeMatrixLayoutRowMajor);
  for (uint done = 0; done < rounds; ++done) {
    [[unroll]] for (uint i = 0; i < CHAINS; ++i) sums[i] = coopMatMulAdd(a, b, sums[i]);
  }

  float total = 0.0;
  [[unroll]] for (uint i = 0; i < CHAINS; ++i) {
    [[unroll]] for (int e = 0; e < sums[i].length(); ++e) total += sums[i][e];
  }
  result[gl_GlobalInvocationID.x] = total / sums[0].length();
}
