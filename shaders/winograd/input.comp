#version 450
#extension GL_EXT_control_flow_attributes : require
// Bt d B: the input to [PATCHES][POINTS][IN_C], one channel of one patch an invocation. It also
// measures each patch, as outliers.glsl says.

#include "winograd/transforms.glsl"
#include "winograd/outliers.glsl"

layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 1, std430) readonly restrict buffer Weights { float weights[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };

// The invocations' measures are reduced in two rounds, first in runs of RUN. A gap after each run
// keeps the runs on different banks of shared memory.
const uint RUN = 8;
const uint RUNS = GROUP_SIZE / RUN;
shared float of_invocations[MEASURES * RUNS * (RUN + 1)];
shared float of_runs[MEASURES * RUNS];

void write_records(float measures[MEASURES]) {
  uint local = gl_LocalInvocationIndex;
  [[unroll]] for (uint i = 0; i < MEASURES; ++i) {
    of_invocations[i * RUNS * (RUN + 1) + local + local / RUN] = measures[i];
  }
  barrier();
  if (local < MEASURES * RUNS) {
    float largest = 0.0;
    [[unroll]] for (uint i = 0; i < RUN; ++i) {
      largest = max(largest, of_invocations[local * (RUN + 1) + i]);
    }
    of_runs[local] = largest;
  }
  barrier();
  uint segment = local / MEASURES;  // Within this group.
  uint place = group_index() * (GROUP_SIZE / SEGMENT) * MEASURES + local;
  if (segment < GROUP_SIZE / SEGMENT && place < PATCHES * SEGMENTS * MEASURES) {
    float largest = 0.0;
    [[unroll]] for (uint i = 0; i < SEGMENT / RUN; ++i) {
      largest = max(largest, of_runs[local % MEASURES * RUNS + segment * (SEGMENT / RUN) + i]);
    }
    result[FIRST_RECORD + place] = largest;
  }
}

void main() {
  // Spare invocations must reach the barriers, so they repeat a neighbour's work and store nothing.
  uvec2 given = uvec2(invocation_index() % (SEGMENT * SEGMENTS),
                      invocation_index() / (SEGMENT * SEGMENTS));
  uint channel = min(given.x, IN_C - 1);
  uint patch_index = min(given.y, PATCHES - 1);
  uvec3 corner = patch_corner(patch_index) - uvec3(PAD_X, PAD_Y, 0);
  float scale = weights[FIRST_SCALE + channel];

  // Padding is read from the nearest pixel and then dropped, so that no load waits on a branch.
  float measures[MEASURES];
  [[unroll]] for (uint i = 0; i < MEASURES; ++i) measures[i] = 0.0;
  float rows[SPAN][SPAN];
  [[unroll]] for (uint y = 0; y < SPAN; ++y) {
    float line[SPAN];
    [[unroll]] for (uint x = 0; x < SPAN; ++x) {
      ivec2 wanted = ivec2(corner.xy + uvec2(x, y));
      ivec2 xy = clamp(wanted, ivec2(0), ivec2(IN_W - 1, IN_H - 1));
      float value = source[((corner.z * IN_H + uint(xy.y)) * IN_W + uint(xy.x)) * IN_C + channel];
      line[x] = xy == wanted ? value : 0.0;
      measures[0] = max(measures[0], abs(line[x]));

      // A window also holds the pixel that is nearest to its padding, unless it is all padding.
      uvec2 middle = uvec2(x, y) - UNIT / 2;
      if (middle.x < 2 && middle.y < 2) {
        uint i = min(1 + middle.y * 2 + middle.x, MEASURES - 1);
        measures[i] = max(measures[i], abs(PAD_X > 2 || PAD_Y > 2 ? line[x] : value));
      }
    }
    rows[y] = apply_bt(line);
  }
  if (given == uvec2(channel, patch_index)) {
    uint first = patch_index * POINTS * IN_C + channel;
    [[unroll]] for (uint x = 0; x < SPAN; ++x) {
      float column[SPAN];
      [[unroll]] for (uint y = 0; y < SPAN; ++y) column[y] = rows[y][x];
      column = apply_bt(column);
      [[unroll]] for (uint y = 0; y < SPAN; ++y) result[first + (y * SPAN + x) * IN_C] = column[y];
    }
  }
  [[unroll]] for (uint i = 0; i < MEASURES; ++i) measures[i] *= scale;
  write_records(measures);
}
