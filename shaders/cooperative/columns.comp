#version 450
#extension GL_EXT_control_flow_attributes : require
// Measures each column of f32 weights, [TAPS][GROUP_IN_C][OUT_C], for scaling.glsl. A work group
// takes WIDTH columns, with HEIGHT invocations on each.

#include "common/grid.glsl"
#include "common/tensor.glsl"
#include "common/window.glsl"
#include "cooperative/scaling.glsl"

const uint WIDTH = 8;
const uint HEIGHT = 16;
const uint IN_FLIGHT = 16;
const uint TERMS = TAPS * GROUP_IN_C;

layout(local_size_x = WIDTH * HEIGHT) in;
layout(binding = 0, std430) readonly restrict buffer Source { float source[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { Column result[]; };

shared Range ranges[WIDTH * HEIGHT];
shared float totals[WIDTH * HEIGHT];

void main() {
  uint id = gl_LocalInvocationIndex;
  uint channel = group_index() * WIDTH + id % WIDTH;
  Range range = EMPTY;
  float total = 0.0;
  for (uint first = id / WIDTH; first < TERMS; first += HEIGHT * IN_FLIGHT) {
    [[unroll]] for (uint i = 0; i < IN_FLIGHT; ++i) {
      uint term = first + i * HEIGHT;
      float value = source[min(term, TERMS - 1) * OUT_C + min(channel, OUT_C - 1)];
      include(range, value);
      total += term < TERMS ? abs(value) : 0.0;
    }
  }
  ranges[id] = range;
  totals[id] = total;
  barrier();
  if (id >= WIDTH || channel >= OUT_C) return;

  for (uint other = id + WIDTH; other < WIDTH * HEIGHT; other += WIDTH) {
    range = Range(max(range.largest, ranges[other].largest), min(range.least, ranges[other].least));
    total += totals[other];
  }
  int exponent = exponent_for(range);
  float lost = float(TERMS) * WEIGHT_OF_A_LOSS * power_of_two(-exponent);
  result[channel] = Column(exponent, total, loses_bits(range, exponent) ? lost : 0.0);
}
