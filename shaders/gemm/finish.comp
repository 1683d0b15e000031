#version 450
// Adds up the partial sums of a product, always in the same order, and applies the epilogue.
// They are laid out as tiles.glsl says under PARTIAL.

#include "common/tensor.glsl"
#include "common/window.glsl"
#include "common/epilogue.glsl"

layout(constant_id = 8) const uint SPLITS = 1;

layout(binding = 0, std430) readonly restrict buffer Source { Lane source[]; };

const uint GROUP_LANES = GROUP_OUT_C / LANE;
const uint GROUP_PITCH = (GROUP_OUT_C + 3) / 4 * 4 / LANE;

Lane compute(uint pixel, uint channel) {
  uint first = (pixel * GROUPS + channel / GROUP_LANES) * GROUP_PITCH + channel % GROUP_LANES;
  Lane sum = Lane(0.0);
  for (uint split = 0; split < SPLITS; ++split) {
    sum += source[first + split * (OUT_PIXELS * GROUPS * GROUP_PITCH)];
  }
  return epilogue(sum, pixel * (OUT_C / LANE) + channel, channel);
}

#include "common/each_output.glsl"
