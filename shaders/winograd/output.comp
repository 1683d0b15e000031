#version 450
#extension GL_EXT_control_flow_attributes : require
// At m A and the epilogue, one channel of one patch an invocation. The products are
// [SPLITS][PATCHES][POINTS][OUT_C rounded up to 4].

#include "winograd/transforms.glsl"
#include "common/tensor.glsl"
#include "common/epilogue.glsl"

layout(constant_id = 8) const uint SPLITS = 1;

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };

const uint PITCH = (OUT_C + 3) / 4 * 4;

float product(uint index) {
  float sum = source[index];
  for (uint split = 1; split < SPLITS; ++split) {
    sum += source[index + split * (PATCHES * POINTS * PITCH)];
  }
  return sum;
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
  [[unroll]] for (uint x = 0; x < UNIT; ++x) {
    float column[SPAN];
    [[unroll]] for (uint y = 0; y < SPAN; ++y) column[y] = rows[y][x];
    float sums[UNIT] = apply_at(column);
    [[unroll]] for (uint y = 0; y < UNIT; ++y) {
      uvec2 xy = corner.xy + uvec2(x, y);
      if ((OUT_W % UNIT == 0 || xy.x < OUT_W) && (OUT_H % UNIT == 0 || xy.y < OUT_H)) {
        uint place = ((corner.z * OUT_H + xy.y) * OUT_W + xy.x) * OUT_C + channel;
        result[place] = epilogue(sums[y], place, channel);
      }
    }
  }
}
