#version 450
// The largest value or the average of each window, channel by channel.

#include "common/nan.glsl"
#include "common/tensor.glsl"
#include "common/window.glsl"

layout(constant_id = 0) const bool AVERAGE = false;

layout(binding = 0, std430) readonly restrict buffer Source { Stored source[]; };

Lane compute(uint pixel, uint channel) {
  Place corner = window_corner(pixel);
  Lane total = Lane(AVERAGE ? 0.0 : -infinity());
  for (uint tap = 0; tap < TAPS; ++tap) {
    Place offset = tap_offset(tap);
    if (inside(corner.xy + offset.xy)) {
      Lane value = LOAD(source, (corner.pixel + offset.pixel) * (IN_C / LANE) + channel);
      total = AVERAGE ? total + value : maximum(total, value);
    }
  }
  return AVERAGE ? total / float(TAPS) : total;
}

#include "common/each_output.glsl"
