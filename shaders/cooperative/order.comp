#version 450
// Asks the driver how it spreads a B matrix and a matrix of sums over the lanes of a subgroup,
// which Vulkan leaves open: it loads ones whose elements are their own row-major indices. It also
// finds whether f16's subnormals survive a conversion and a product, which scaling.glsl relies on.

#include "cooperative/matrices.glsl"

layout(local_size_x_id = 0) in;  // One subgroup.
layout(binding = 4, std430) writeonly restrict buffer Result {
  uint lane_length;
  uint keeps_subnormals;
  uint sums_length;
  uint slots[16];  // The host fills these in.
  uint order[];    // [LANES][lane_length] for B, and then [LANES][sums_length].
};
layout(push_constant) uniform Parameters { float least; };  // 2^-24, hidden from the compiler.

const uint CELLS = 16 * 16 / 8;
shared uvec4 indices[CELLS];
shared uvec4 subnormals[CELLS];
shared vec4 wide_indices[2 * CELLS];

void main() {
  uint lane = gl_SubgroupInvocationID;
  uint pair = packHalf2x16(vec2(least));
  for (uint cell = lane; cell < CELLS; cell += LANES) {
    vec2 first = vec2(8 * cell, 8 * cell + 1);
    indices[cell] = uvec4(packHalf2x16(first), packHalf2x16(first + 2.0),
                          packHalf2x16(first + 4.0), packHalf2x16(first + 6.0));
    subnormals[cell] = uvec4(pair);
    wide_indices[2 * cell] = first.x + vec4(0, 1, 2, 3);
    wide_indices[2 * cell + 1] = first.x + vec4(4, 5, 6, 7);
  }
  barrier();

  MatrixA a;
  MatrixB b;
  coopMatLoad(a, subnormals, 0, MATRIX_K / 8, ROW_MAJOR);
  coopMatLoad(b, subnormals, 0, MATRIX_N / 8, ROW_MAJOR);
  Sums product = coopMatMulAdd(a, b, Sums(0.0));

  coopMatLoad(b, indices, 0, MATRIX_N / 8, ROW_MAJOR);
  for (int e = 0; e < b.length(); ++e) order[lane * b.length() + e] = uint(float(b[e]));
  Sums sums;
  coopMatLoad(sums, wide_indices, 0, MATRIX_N / 4, ROW_MAJOR);
  for (int e = 0; e < sums.length(); ++e) {
    order[LANES * b.length() + lane * sums.length() + e] = uint(sums[e]);
  }
  if (lane == 0) {
    sums_length = sums.length();
    lane_length = b.length();
    keeps_subnormals = uint(product[0] == MATRIX_K * least * least &&
                            unpackHalf2x16(subnormals[0].x).x == least);
  }
}
