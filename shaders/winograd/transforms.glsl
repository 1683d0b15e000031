// Winograd's F(UNIT x UNIT, 3 x 3), for UNIT 2 or 4: Y = At [(G g Gt) * (Bt d B)] A, where d is a
// SPAN x SPAN patch of the input, g the filter, and * multiplies element by element.
//
// Summed over input channels, * is one matrix product for each of a patch's POINTS elements. With
// patches stored as [patch][point][channel], these are a 1x1 convolution of POINTS groups.
//
// Each function applies one matrix to one row or column. They interpolate at 0, 1, -1 and
// infinity, and for UNIT 4 also at 2 and -2.

#include "common/grid.glsl"
#include "common/window.glsl"

#ifndef GROUP_SIZE
#define GROUP_SIZE 128
#endif
layout(local_size_x = GROUP_SIZE) in;

const uint SPAN = UNIT + 2;
const uint POINTS = SPAN * SPAN;
const uint PATCHES_X = (OUT_W + UNIT - 1) / UNIT;
const uint PATCHES_Y = (OUT_H + UNIT - 1) / UNIT;
const uint PATCHES = BATCH * PATCHES_Y * PATCHES_X;

// The transformed weights are [IN_C][POINTS][OUT_C]. The scale of each input channel follows them.
const uint FIRST_SCALE = IN_C * POINTS * OUT_C;

uint invocation_index() { return group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex; }

// The x and y of a patch's first output, and its image in the batch.
uvec3 patch_corner(uint index) {
  return uvec3(index % PATCHES_X * UNIT, index / PATCHES_X % PATCHES_Y * UNIT,
               index / (PATCHES_X * PATCHES_Y));
}

#if UNIT == 2

float[SPAN] apply_g(vec3 g) {
  return float[](g.x, 0.5 * (g.x + g.z + g.y), 0.5 * (g.x + g.z - g.y), g.z);
}

// The filter again, from elements 0, 1, 2 and SPAN - 1 of what apply_g() gave.
vec3 undo_g(vec4 u) { return vec3(u.x, u.y - u.z, u.w); }

float[SPAN] apply_bt(float d[SPAN]) {
  return float[](d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]);
}

float[UNIT] apply_at(float m[SPAN]) { return float[](m[0] + m[1] + m[2], m[1] - m[2] - m[3]); }

#else

float[SPAN] apply_g(vec3 g) {
  float near = g.x + g.z;
  float far = g.x + 4.0 * g.z;
  return float[](g.x / 4.0, (near + g.y) / -6.0, (near - g.y) / -6.0, (far + 2.0 * g.y) / 24.0,
                 (far - 2.0 * g.y) / 24.0, g.z);
}

vec3 undo_g(vec4 u) { return vec3(4.0 * u.x, 3.0 * (u.z - u.y), u.w); }

float[SPAN] apply_bt(float d[SPAN]) {
  float near_even = d[4] - 4.0 * d[2];
  float near_odd = d[3] - 4.0 * d[1];
  float far_even = d[4] - d[2];
  float far_odd = 2.0 * (d[3] - d[1]);
  return float[](4.0 * d[0] - 5.0 * d[2] + d[4], near_even + near_odd, near_even - near_odd,
                 far_even + far_odd, far_even - far_odd, 4.0 * d[1] - 5.0 * d[3] + d[5]);
}

float[UNIT] apply_at(float m[SPAN]) {
  float near_even = m[1] + m[2];
  float near_odd = m[1] - m[2];
  float far_even = m[3] + m[4];
  float far_odd = m[3] - m[4];
  return float[](m[0] + near_even + far_even, near_odd + 2.0 * far_odd, near_even + 4.0 * far_even,
                 near_odd + 8.0 * far_odd + m[5]);
}

#endif
