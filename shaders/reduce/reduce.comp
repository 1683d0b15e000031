#version 450
#extension GL_EXT_control_flow_attributes : require
// One pass of a reduction: [OUTER][LENGTH][INNER] to [OUTER][PARTS][INNER]. A work group makes
// COLUMNS results. For each, ROWS invocations take ITEMS numbers apiece and then join in a tree.
//
// HALF_RESULT  The results are f16, as HALF says of the source.

#include "common/grid.glsl"
#include "common/nan.glsl"
#include "common/tensor.glsl"

const uint THREADS = 128;
layout(local_size_x = THREADS) in;

const uint SUM = 0, MIN = 1, MAX = 2;
layout(constant_id = 0) const uint OPERATION = SUM;
layout(constant_id = 1) const uint OUTER = 1;
layout(constant_id = 2) const uint LENGTH = 1;
layout(constant_id = 3) const uint INNER = 1;
layout(constant_id = 4) const uint ROWS = 1;  // A power of two below THREADS.
layout(constant_id = 5) const uint ITEMS = 1;
layout(constant_id = 6) const float SCALE = 1.0;

const uint COLUMNS = THREADS / ROWS;
const uint PARTS = (LENGTH + ROWS * ITEMS - 1) / (ROWS * ITEMS);
const uint RESULTS = OUTER * PARTS * INNER;
// Neighbouring invocations read neighbouring numbers.
const uint ROW_PITCH = INNER == 1 ? 1 : COLUMNS;
const uint COLUMN_PITCH = INNER == 1 ? ROWS : 1;

layout(binding = 0, std430) readonly restrict buffer Source { Word source[]; };
#if HALF_RESULT
layout(binding = 4, std430) writeonly restrict buffer Result { uint result[]; };
#else
layout(binding = 4, std430) writeonly restrict buffer Result { float result[]; };
#endif

shared float totals[THREADS];

float join(float a, float b) {
  return OPERATION == SUM ? a + b : OPERATION == MIN ? minimum(a, b) : maximum(a, b);
}

void main() {
  uint id = gl_LocalInvocationIndex;
  uint row = id / ROW_PITCH % ROWS;
  uint index = group_index() * COLUMNS + id / COLUMN_PITCH % COLUMNS;

  float neutral = OPERATION == SUM ? 0.0 : OPERATION == MIN ? infinity() : -infinity();
  float total = neutral;
  if (index < RESULTS) {
    uint first = index / INNER % PARTS * (ROWS * ITEMS) + row;
    uint base = index / (INNER * PARTS) * LENGTH * INNER + index % INNER;
    [[unroll]] for (uint i = 0; i < ITEMS; ++i) {
      uint along = first + i * ROWS;
      float value = ELEMENT(source, base + min(along, LENGTH - 1) * INNER);
      total = join(total, along < LENGTH ? value : neutral);
    }
  }
  totals[id] = total;
  barrier();
  for (uint reach = ROWS / 2; reach > 0; reach /= 2) {
    if (row < reach) totals[id] = join(totals[id], totals[id + reach * ROW_PITCH]);
    barrier();
  }

  if (row != 0 || index >= RESULTS) return;
#if HALF_RESULT
  if (index % 2 == 0) {
    result[index / 2] = pack_pair(SCALE * vec2(totals[id], totals[id + COLUMN_PITCH]));
  }
#else
  result[index] = SCALE * totals[id];
#endif
}
