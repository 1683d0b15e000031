#version 450
#extension GL_EXT_control_flow_attributes : require
// Packs the weights, [TAPS][GROUP_IN_C][OUT_C], as packing.glsl says. An invocation writes one
// vector of each part. f32 weights are scaled as columns.comp has found.

#include "common/grid.glsl"
#include "common/tensor.glsl"
#include "common/window.glsl"
#include "gemm/runs.glsl"
#include "cooperative/shape.glsl"
#include "cooperative/packing.glsl"
#include "cooperative/scaling.glsl"

layout(local_size_x = 128) in;
layout(binding = 0, std430) readonly restrict buffer Source { Word source[]; };
layout(binding = 1, std430) readonly restrict buffer Order {
  uint header[3];  // From order.comp.
  uint slots[16];
  uint order[];
};
layout(binding = 2, std430) readonly restrict buffer Columns { Column columns[]; };
layout(binding = 4, std430) writeonly restrict buffer Result { uvec4 result[]; };

layout(constant_id = 49) const uint ACROSS = 1;

// The channel of its group that a column of a block stands for.
uint channel_of(uint n_block, uint column) {
  if (OCTETS == 0) return n_block * MATRIX_N + column;
  uint lane = slots[column] / SUM_RUN;
  uint slot = n_block % ACROSS * SUM_RUN + slots[column] % SUM_RUN;
  uint octet = slot / 8 * (MATRIX_N / SUM_RUN) + lane;
  return n_block / ACROSS * ACROSS * MATRIX_N + 8 * octet + slot % 8;
}

float weight(uint block, uint lane, uint element) {
  if (LANE_LENGTH % 8 != 0 && element >= LANE_LENGTH) return 0.0;
  uint place = order[lane * LANE_LENGTH + element];
  uint term = term_of(block / N_BLOCKS % K_BLOCKS * MATRIX_K + place / MATRIX_N);
  uint n = channel_of(block % N_BLOCKS, place % MATRIX_N);
  bool exists = term < TERMS && n < GROUP_OUT_C;
  uint channel = block / (N_BLOCKS * K_BLOCKS) * GROUP_OUT_C + min(n, GROUP_OUT_C - 1);
  float value = ELEMENT(source, min(term, TERMS - 1) * OUT_C + channel);
#if !HALF
  value *= power_of_two(columns[channel].exponent);
#endif
  return exists ? value : 0.0;
}

void main() {
  const uint PART_SIZE = VECTORS * LANES;
  uint index = group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
  uint block = index / PART_SIZE;
  if (block >= GROUPS * K_BLOCKS * N_BLOCKS) return;

  vec4 values[2];
  [[unroll]] for (uint e = 0; e < 8; ++e) {
    values[e / 4][e % 4] = weight(block, index % LANES, index / LANES % VECTORS * 8 + e);
  }
  uint place = block * PARTS * PART_SIZE + index % PART_SIZE;
  uvec4 high = uvec4(high_part(values[0]), high_part(values[1]));
  result[place] = high;
#if PARTS == 2
  result[place + PART_SIZE] = uvec4(low_part(values[0], high.xy), low_part(values[1], high.zw));
#endif
}
