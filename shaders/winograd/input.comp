#version 450
#extension GL_EXT_control_flow_attributes : require
// Bt d B: the input to [PATCHES][POINTS][IN_C], one channel of one patch an invocation.

#include "winograd/transforms.glsl"

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };

void main() {
  uint index = invocation_index();
  if (index >= PATCHES * IN_C) return;
  uint channel = index % IN_C;
  uvec3 corner = patch_corner(index / IN_C) - uvec3(PAD_X, PAD_Y, 0);

  // Padding is read from the nearest pixel and then dropped, so that no load waits on a branch.
  float rows[SPAN][SPAN];
  [[unroll]] for (uint y = 0; y < SPAN; ++y) {
    float line[SPAN];
    [[unroll]] for (uint x = 0; x < SPAN; ++x) {
      ivec2 wanted = ivec2(corner.xy + uvec2(x, y));
      ivec2 xy = clamp(wanted, ivec2(0), ivec2(IN_W - 1, IN_H - 1));
      float value = source[((corner.z * IN_H + uint(xy.y)) * IN_W + uint(xy.x)) * IN_C + channel];
      line[x] = xy == wanted ? value : 0.0;
    }
    rows[y] = apply_bt(line);
  }
  uint first = index / IN_C * POINTS * IN_C + channel;
  [[unroll]] for (uint x = 0; x < SPAN; ++x) {
    float column[SPAN];
    [[unroll]] for (uint y = 0; y < SPAN; ++y) column[y] = rows[y][x];
    column = apply_bt(column);
    [[unroll]] for (uint y = 0; y < SPAN; ++y) result[first + (y * SPAN + x) * IN_C] = column[y];
  }
}
