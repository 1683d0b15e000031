#version 450
// USES picks one of these. Each is a loop of little else than a form that some cure changes.
#define NOTHING 1
#define SUMS 2
#define SUMS_IN_A_BRANCH 3
#define DIFFERENCES 4
#define MAGNITUDES 5
#define SIGNS 6
#define DIVISIONS 7
#define FIELDS 8
#define COMPONENTS 9
#define MATRIX_STORES 10
#define VECTOR_STORES 11
#define ELEMENT_STORES 12
#define BOUNDS 13
#define HALVES 14
#define NEGATED_EXTREMES 15
#define CONVERSIONS 16
#define SWIZZLES 17
#define NESTED_STORES 18
#define MAGNITUDE_FLOATS 19
#define MATRIX_COLUMNS 20
#define LATE_INCREMENTS 21
#define WIDENED_HALVES 22
#define HALF_ARITHMETIC 23
#define WIDE_DIVISIONS 24
#define WIDE_COMPARISONS 25
#define WIDE_SUMS 26
#define WIDE_CONVERSIONS 27
#define WIDE_ARRAYS 28

#if USES == SUMS || USES == SUMS_IN_A_BRANCH
#extension GL_KHR_shader_subgroup_arithmetic : require
#elif USES == WIDENED_HALVES || USES == HALF_ARITHMETIC
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#elif USES >= WIDE_DIVISIONS
#extension GL_ARB_gpu_shader_int64 : require
#endif

layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer X { uvec4 x[]; };
layout(binding = 1) writeonly buffer Y { uint y[]; };

const int STEPS = 256;

void main() {
  const uvec4 given = x[gl_GlobalInvocationID.x];
  uint u = given.x, v = given.y, w = given.z;
  float f = float(u & 7u);
  uvec4 vector = given;
#if USES == MATRIX_STORES || USES == MATRIX_COLUMNS
  mat4 matrix = mat4(f);
#elif USES == WIDENED_HALVES || USES == HALF_ARITHMETIC
  f16vec4 halves = f16vec4(vec4(given & 7u) * 0.1);
#elif USES == VECTOR_STORES || USES == ELEMENT_STORES
  uvec4 array[8];
  for (int i = 0; i < 8; ++i) array[i] = given + i;
#elif USES == NESTED_STORES
  uint array[4][2];
  for (int i = 0; i < 8; ++i) array[i / 2][i % 2] = u + i;
#elif USES >= WIDE_DIVISIONS
  uint64_t wide = packUint2x32(given.xy), other = packUint2x32(given.zw) | 1ul;
#endif
#if USES == WIDE_ARRAYS
  uint64_t array[4] = uint64_t[](wide, other, wide ^ other, wide + other);
#endif

  for (int i = 0; i < STEPS; ++i) {
#if USES == NOTHING
    v = v * v + u;
#elif USES == SUMS
    v = v * 3u + subgroupAdd(v);
#elif USES == SUMS_IN_A_BRANCH
    if (gl_LocalInvocationIndex < 224u) v = v * 3u + subgroupAdd(v);
#elif USES == DIFFERENCES
    v = v * v - u;
    u = w - (u ^ v) - i;
#elif USES == MAGNITUDES
    u += abs(int(v - w));
    v = v * v + u;
#elif USES == SIGNS
    f = f * 0.5 + sign(f - 1.0);
#elif USES == DIVISIONS
    v = uint(int(v) >> 1) / (w | 1u) + u;
#elif USES == FIELDS
    v += bitfieldExtract(u, int(v & 15u), 9);
#elif USES == COMPONENTS
    v += vector[v & 3u];
#elif USES == MATRIX_STORES
    matrix[v & 3u][1] = f;
    f = matrix[0][1] - matrix[1][1] + matrix[2][1] - matrix[3][1] > 0.0 ? 1.0 : 2.0;
    v = v * v + u;
#elif USES == VECTOR_STORES
    array[v & 7u].y = u;
    u += array[w & 7u].y;
    v = v * v + u;
#elif USES == ELEMENT_STORES
    array[v & 7u] = uvec4(u);
    u += array[w & 7u].y;
    v = v * v + u;
#elif USES == BOUNDS
    f = max(min(f * f - 2.0, 6.0), 0.0);
#elif USES == HALVES
    f = unpackHalf2x16(packHalf2x16(vec2(f * 0.5 + 3.0))).x;
#elif USES == NEGATED_EXTREMES
    u += max(int(u), max(int(w), -int(v)));
    v = v * v + u;
#elif USES == CONVERSIONS
    v = floatBitsToUint(float(v) + float(int(u += v)));
#elif USES == SWIZZLES
    vector.w--;
    vector = vector.wzxy * vector.yxww + 1u;
    v = vector.x;
    if (i == 0) barrier();
#elif USES == NESTED_STORES
    array[v & 3u][1] = u;
    u += array[2][1];
    v = v * v + u;
#elif USES == MAGNITUDE_FLOATS
    f += float(uint(abs(int(v))));
    v = v * v + u;
#elif USES == MATRIX_COLUMNS
    matrix[1][1] = f;
    f = matrix[v & 3u][1] * 0.5 + 1.0;
    v = v * v + u;
#elif USES == LATE_INCREMENTS
    for (int k = 0; k < 4; ++k, u += w) {
      if (vector[k] < v) break;
    }
    v = v * v + u;
#elif USES == WIDENED_HALVES
    halves = halves * 0.5hf + 0.25hf;
    f += dot(vec4(halves), vec4(1.0));
#elif USES == HALF_ARITHMETIC
    halves = max(halves * halves - 0.5hf, f16vec4(0.0)) + abs(halves.yzwx) * 0.1hf;
#elif USES == WIDE_DIVISIONS
    wide = wide * wide / other + 5ul;
#elif USES == WIDE_COMPARISONS
    wide += other;
    if (int64_t(wide) < int64_t(other)) v += u;
#elif USES == WIDE_SUMS
    wide = wide * 6364136223846793005ul + (wide << 7);
#elif USES == WIDE_CONVERSIONS
    wide += uint64_t(int64_t(f));
    f = f * 0.5 + 1e12;
#elif USES == WIDE_ARRAYS
    wide += array[v & 3u];
    array[u & 3u] = wide;
    v = v * v + u;
#endif
  }
#if USES == HALF_ARITHMETIC
  f = dot(vec4(halves), vec4(1.0));
#elif USES >= WIDE_DIVISIONS
  v ^= uint(wide) ^ uint(wide >> 32);
#endif
  y[gl_GlobalInvocationID.x] = u ^ v ^ floatBitsToUint(f);
}
