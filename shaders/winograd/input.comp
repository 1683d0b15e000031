#version 450
#extension GL_EXT_control_flow_attributes : require
// Bt d B: the input to [PATCHES][POINTS][IN_C], one channel of one patch an invocation. It also
// marks the patches that hold an outlier, as outliers.glsl says.

#include "winograd/transforms.glsl"
#include "winograd/outliers.glsl"

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 1, std430) readonly restrict buffer Weights { float weights[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };

// Segments get even shares, since a few channels alone would often look like an outlier.
const uint SHARE = (IN_C + SEGMENTS - 1) / SEGMENTS;
const bool FILLS_GROUPS = IN_C % SEGMENT == 0 && PATCHES * IN_C % GROUP_SIZE == 0;

void main() {
  // Spare invocations must reach the barriers, so they repeat a neighbour's work and store nothing.
  uint lane = invocation_index() % SEGMENT;
  uint segment = invocation_index() / SEGMENT;
  uvec2 given = uvec2(segment % SEGMENTS * SHARE + lane, segment / SEGMENTS);
  if (FILLS_GROUPS && given.y >= PATCHES) return;  // The whole group is spare.
  uint channel = FILLS_GROUPS ? given.x : min(given.x, IN_C - 1);
  uint patch_index = FILLS_GROUPS ? given.y : min(given.y, PATCHES - 1);
  bool stores = FILLS_GROUPS || (lane < SHARE && given == uvec2(channel, patch_index));
  uvec3 corner = patch_corner(patch_index) - uvec3(PAD_X, PAD_Y, 0);
  float scale = weights[FIRST_SCALE + channel];

  // Padding is read from the nearest pixel and then dropped, so that no load waits on a branch.
  float largest = 0.0;
  vec4 middles;
  float rows[SPAN][SPAN];
  [[unroll]] for (uint y = 0; y < SPAN; ++y) {
    float line[SPAN];
    [[unroll]] for (uint x = 0; x < SPAN; ++x) {
      ivec2 wanted = ivec2(corner.xy + uvec2(x, y));
      ivec2 xy = clamp(wanted, ivec2(0), ivec2(IN_W - 1, IN_H - 1));
      float value = source[((corner.z * IN_H + uint(xy.y)) * IN_W + uint(xy.x)) * IN_C + channel];
      line[x] = xy == wanted ? value : 0.0;
      largest = max(largest, abs(line[x]));

      // A window also holds the pixel that is nearest to its padding, unless it is all padding.
      uvec2 middle = uvec2(x, y) - UNIT / 2;
      if (middle.x < 2 && middle.y < 2) {
        middles[middle.y * 2 + middle.x] = abs(PAD_X > 2 || PAD_Y > 2 ? line[x] : value);
      }
    }
    rows[y] = apply_bt(line);
  }
  uint first = patch_index * POINTS * IN_C + channel;
  if (stores) {
    [[unroll]] for (uint x = 0; x < SPAN; ++x) {
      float column[SPAN];
      [[unroll]] for (uint y = 0; y < SPAN; ++y) column[y] = rows[y][x];
      column = apply_bt(column);
      [[unroll]] for (uint y = 0; y < SPAN; ++y) result[first + (y * SPAN + x) * IN_C] = column[y];
    }
  }
  // Here the barriers cost next to nothing. Before the stores, they slow a whole layer by a tenth.
  bool outlier = has_outlier(largest * scale, sizes_held(middles) * scale);
  if (outlier && stores) result[first] = uintBitsToFloat(0x7fc00000u);
}
