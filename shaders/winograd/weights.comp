#version 450
#extension GL_EXT_control_flow_attributes : require
// G g Gt: [3][3][IN_C][OUT_C] to [IN_C][POINTS][OUT_C], one filter an invocation. The first IN_C
// invocations also find the scales that outliers.glsl measures with.

#include "winograd/transforms.glsl"

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };

const uint FILTERS = IN_C * OUT_C;

// The largest weight that an input channel meets.
float scale_of(uint channel) {
  float largest = 0.0;
  for (uint i = channel * OUT_C; i < (channel + 1) * OUT_C; ++i) {
    [[unroll]] for (uint tap = 0; tap < 9; ++tap) {
      largest = max(largest, abs(source[tap * FILTERS + i]));
    }
  }
  return largest;
}

void main() {
  uint index = invocation_index();
  if (index >= FILTERS) return;
  if (index < IN_C) result[FIRST_SCALE + index] = scale_of(index);

  float rows[3][SPAN];
  [[unroll]] for (uint y = 0; y < 3; ++y) {
    uint tap = 3 * y * FILTERS + index;
    rows[y] = apply_g(vec3(source[tap], source[tap + FILTERS], source[tap + 2 * FILTERS]));
  }
  uint first = index / OUT_C * POINTS * OUT_C + index % OUT_C;
  [[unroll]] for (uint x = 0; x < SPAN; ++x) {
    float column[SPAN] = apply_g(vec3(rows[0][x], rows[1][x], rows[2][x]));
    [[unroll]] for (uint y = 0; y < SPAN; ++y) result[first + (y * SPAN + x) * OUT_C] = column[y];
  }
}
