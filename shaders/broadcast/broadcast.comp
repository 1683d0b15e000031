#version 450
#extension GL_EXT_control_flow_attributes : require
// result = a OPERATION b over six axes, innermost first. An operand's stride is 0 along an axis
// that repeats it. Sizes are constants, so the driver divides by multiplying and drops unused axes.
//
// VECTOR   The result is written four numbers at a time.
// A_QUADS  Those four are an aligned quad of `a` too. Otherwise `a` is read number by number, or
//          once if the four share a row and `a` repeats along it. B_QUADS likewise.

#include "common/grid.glsl"
#include "common/nan.glsl"
#include "common/tensor.glsl"

layout(local_size_x = GROUP_SIZE) in;

const uint ADD = 0, SUB = 1, MUL = 2, DIV = 3, MIN = 4, MAX = 5;
layout(constant_id = 0) const uint OPERATION = ADD;
layout(constant_id = 1) const uint ITEMS = 1;  // Lanes that an invocation has in flight.

#define AXIS(n, id) \
  layout(constant_id = id) const uint SIZE_##n = 1; \
  layout(constant_id = id + 1) const uint A_STRIDE_##n = 0; \
  layout(constant_id = id + 2) const uint B_STRIDE_##n = 0
AXIS(0, 10);
AXIS(1, 13);
AXIS(2, 16);
AXIS(3, 19);
AXIS(4, 22);
AXIS(5, 25);

const uint LANES = SIZE_0 * SIZE_1 * SIZE_2 * SIZE_3 * SIZE_4 * SIZE_5 / LANE;

#if A_QUADS
layout(binding = 0, std430) readonly restrict buffer A { vec4 a[]; };
#else
layout(binding = 0, std430) readonly restrict buffer A { float a[]; };
#endif
#if B_QUADS
layout(binding = 1, std430) readonly restrict buffer B { vec4 b[]; };
#else
layout(binding = 1, std430) readonly restrict buffer B { float b[]; };
#endif
layout(binding = 2, std430) writeonly restrict buffer Result { Lane result[]; };

// Where a result's number comes from in `a` and in `b`.
uvec2 locate(uint index) {
  uvec2 at = uvec2(0);
#define PEEL(n) at += index % SIZE_##n * uvec2(A_STRIDE_##n, B_STRIDE_##n), index /= SIZE_##n
  PEEL(0), PEEL(1), PEEL(2), PEEL(3), PEEL(4), PEEL(5);
  return at;
}

// A driver may multiply by the reciprocal, as on AMD, and that is zero for a divisor above 2^126.
Lane divide(Lane x, Lane y) {
  precise Lane scale = 1.0 - 0.75 * step(Lane(8e37), abs(y));
  precise Lane quotient = (x * scale) / (y * scale);
  return quotient;
}

Lane apply(Lane x, Lane y) {
  if (OPERATION == ADD) return x + y;
  if (OPERATION == SUB) return x - y;
  if (OPERATION == MUL) return x * y;
  if (OPERATION == DIV) return divide(x, y);
  return OPERATION == MIN ? minimum(x, y) : maximum(x, y);
}

Lane compute(uint index) {
  uvec2 first = locate(index * LANE);
#if VECTOR
  uvec4 in_a, in_b;
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    uvec2 at = SIZE_0 % 4 == 0 ? first + i * uvec2(A_STRIDE_0, B_STRIDE_0) : locate(index * 4 + i);
    in_a[i] = at.x;
    in_b[i] = at.y;
  }
#if A_QUADS
  vec4 x = a[first.x / 4];
#else
  vec4 x = vec4(a[in_a.x], a[in_a.y], a[in_a.z], a[in_a.w]);
#endif
#if B_QUADS
  vec4 y = b[first.y / 4];
#else
  vec4 y = vec4(b[in_b.x], b[in_b.y], b[in_b.z], b[in_b.w]);
#endif
  return apply(x, y);
#else
  return apply(a[first.x], b[first.y]);
#endif
}

void main() {
  uint first = group_index() * (gl_WorkGroupSize.x * ITEMS) + gl_LocalInvocationIndex;
  Lane values[ITEMS];
  [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
    values[i] = compute(min(first + i * gl_WorkGroupSize.x, LANES - 1));
  }
  [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
    uint index = first + i * gl_WorkGroupSize.x;
    if (index < LANES) result[index] = values[i];
  }
}
