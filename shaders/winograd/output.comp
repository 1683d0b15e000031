#version 450
#extension GL_EXT_control_flow_attributes : require
// At m A and the epilogue, one channel of one patch an invocation. The products are
// [SPLITS][PATCHES][POINTS][OUT_C rounded up to 4]. A patch with an outlier is computed directly
// instead, as outliers.glsl says.

#include "winograd/transforms.glsl"
#include "common/tensor.glsl"
#include "common/epilogue.glsl"
#include "common/result.glsl"

layout(constant_id = 8) const uint SPLITS = 1;

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 5, std430) readonly restrict buffer Pixels { float pixels[]; };
layout(binding = 6, std430) readonly restrict buffer Weights { float weights[]; };

const uint PITCH = (OUT_C + 3) / 4 * 4;

float product(uint index) {
  float sum = source[index];
  for (uint split = 1; split < SPLITS; ++split) {
    sum += source[index + split * (PATCHES * POINTS * PITCH)];
  }
  return sum;
}

void store(uvec3 corner, uint x, uint y, uint channel, float sum) {
  uvec2 xy = corner.xy + uvec2(x, y);
  if ((OUT_W % UNIT == 0 || xy.x < OUT_W) && (OUT_H % UNIT == 0 || xy.y < OUT_H)) {
    uint place = ((corner.z * OUT_H + xy.y) * OUT_W + xy.x) * OUT_C + channel;
    result[place] = epilogue(sum, place, channel);
  }
}

// One row of a filter that has been transformed along its columns only. `first` is its first point.
vec3 half_transformed(uint first, uint row) {
  uint at = first + row * SPAN * OUT_C;
  return undo_g(vec4(weights[at], weights[at + OUT_C], weights[at + 2 * OUT_C],
                     weights[at + (SPAN - 1) * OUT_C]));
}

// The filter is recovered from its transform, so that the device need not hold both.
vec3 filter_row(uint first, uint row) {
  if (row == 0) return half_transformed(first, 0) * undo_g(vec4(1, 0, 0, 0)).x;
  if (row == 2) return half_transformed(first, SPAN - 1);
  return (half_transformed(first, 1) - half_transformed(first, 2)) * undo_g(vec4(0, 1, 0, 0)).y;
}

// This is rare, so it is written to need few registers, of which the usual path would lose some.
void convolve_directly(uvec3 corner, uint channel) {
  [[dont_unroll]] for (uint y = 0; y < UNIT; ++y) {
    float sums[UNIT];
    [[unroll]] for (uint x = 0; x < UNIT; ++x) sums[x] = 0.0;
    [[dont_unroll]] for (uint term = 0; term < 3 * IN_C; ++term) {
      uint row = term / IN_C;
      uint from = term % IN_C;
      vec3 taps = filter_row(from * POINTS * OUT_C + channel, row);
      float line[SPAN];
      [[unroll]] for (uint x = 0; x < SPAN; ++x) {
        uvec2 xy = corner.xy + uvec2(x - PAD_X, y + row - PAD_Y);
        uvec2 near = min(xy, uvec2(IN_W - 1, IN_H - 1));
        float value = pixels[((corner.z * IN_H + near.y) * IN_W + near.x) * IN_C + from];
        line[x] = xy == near ? value : 0.0;
      }
      [[unroll]] for (uint x = 0; x < UNIT; ++x) {
        sums[x] += dot(taps, vec3(line[x], line[x + 1], line[x + 2]));
      }
    }
    [[unroll]] for (uint x = 0; x < UNIT; ++x) store(corner, x, y, channel, sums[x]);
  }
}

void main() {
  uint index = invocation_index();
  if (index >= PATCHES * OUT_C) return;
  uint channel = index % OUT_C;
  uint first = index / OUT_C * POINTS * PITCH + channel;

  float rows[SPAN][UNIT];
  [[unroll]] for (uint y = 0; y < SPAN; ++y) {
    float line[SPAN];
    [[unroll]] for (uint x = 0; x < SPAN; ++x) line[x] = product(first + (y * SPAN + x) * PITCH);
    rows[y] = apply_at(line);
  }
  uvec3 corner = patch_corner(index / OUT_C);
  float total = 0.0;
  [[unroll]] for (uint x = 0; x < UNIT; ++x) {
    float column[SPAN];
    [[unroll]] for (uint y = 0; y < SPAN; ++y) column[y] = rows[y][x];
    float sums[UNIT] = apply_at(column);
    [[unroll]] for (uint y = 0; y < UNIT; ++y) {
      total += sums[y];
      store(corner, x, y, channel, sums[y]);
    }
  }
  // A marked patch, a NaN in the input and an overflow in the transforms all show in the sums.
  if (isnan(total) || isinf(total)) convolve_directly(corner, channel);
}
