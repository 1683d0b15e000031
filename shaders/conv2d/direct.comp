#version 450
// Convolution without tiles, for depthwise and other narrow groups, where a matrix product would
// be mostly padding. Weights are [TAPS][GROUP_IN_C][OUT_C].
//
// DEPTHWISE     One input channel for each output channel, so a Lane spans several groups.
// SOURCE_QUADS  A group's input channels can be read four at a time.

#include "common/tensor.glsl"
#include "common/window.glsl"
#include "common/epilogue.glsl"

#if DEPTHWISE
layout(binding = 0, std430) readonly restrict buffer Source { Stored source[]; };
#elif SOURCE_QUADS
layout(binding = 0, std430) readonly restrict buffer Source { Quad source[]; };
#else
layout(binding = 0, std430) readonly restrict buffer Source { Word source[]; };
#endif
layout(binding = 1, std430) readonly restrict buffer Weights { Stored weights[]; };

const uint ROW = OUT_C / LANE;

Lane add_tap(Lane sum, uint pixel, uint tap, uint channel) {
  uint weight = tap * GROUP_IN_C * ROW + channel;
#if DEPTHWISE
  sum += LOAD(source, pixel * ROW + channel) * LOAD(weights, weight);
#else
  uint first = pixel * IN_C + channel * LANE / GROUP_OUT_C * GROUP_IN_C;
#if SOURCE_QUADS
  for (uint c = 0; c < GROUP_IN_C; c += 4) {
    vec4 values = widen(source[(first + c) / 4]);
    for (uint i = 0; i < 4; ++i) sum += values[i] * LOAD(weights, weight + (c + i) * ROW);
  }
#else
  for (uint c = 0; c < GROUP_IN_C; ++c) {
    sum += ELEMENT(source, first + c) * LOAD(weights, weight + c * ROW);
  }
#endif
#endif
  return sum;
}

Lane compute(uint pixel, uint channel) {
  Place corner = window_corner(pixel);
  Lane sum = Lane(0.0);
  for (uint tap = 0; tap < TAPS; ++tap) {
    Place offset = tap_offset(tap);
    if (inside(corner.xy + offset.xy)) {
      sum = add_tap(sum, corner.pixel + offset.pixel, tap, channel);
    }
  }
  return epilogue(sum, pixel * ROW + channel, channel);
}

#include "common/each_output.glsl"
