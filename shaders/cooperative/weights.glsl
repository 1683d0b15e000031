// A subgroup's matrices of B. A step has BLOCKS blocks of k, in phases of AHEAD blocks.
//
// PACKED  B is packed, and goes straight to registers a phase before its turn. Otherwise it passes
//         through shared memory, behind A.

#if PACKED
#include "cooperative/packing.glsl"
layout(constant_id = 47) const uint AHEAD = 1;  // Divides BLOCKS.
layout(binding = 1, std430) readonly restrict buffer Weights { uvec4 weights[]; };

const uint B_SIZE = 0;
const uint BLOCK_VECTORS = ACROSS * PARTS * VECTORS;
uvec4 next_b[AHEAD * BLOCK_VECTORS];

void fetch_block(uint step, uint phase, uint ahead) {
  const uint MATRIX_SIZE = PARTS * VECTORS * LANES;
  uint n_block = first_n / MATRIX_N + column * ACROSS;
  uint first = ((group * K_BLOCKS + slice * DEPTH) * N_BLOCKS + n_block) * MATRIX_SIZE;
  uint block = phase * AHEAD + ahead;
  uint k_block = first_k(step) / MATRIX_K + block / DEPTH * (RUN_PITCH / MATRIX_K) + block % DEPTH;
  [[unroll]] for (uint v = 0; v < BLOCK_VECTORS; ++v) {
    uint further = k_block * N_BLOCKS * MATRIX_SIZE + v * LANES;
    next_b[ahead * BLOCK_VECTORS + v] = weights[first + gl_SubgroupInvocationID + further];
  }
}

void fetch_phase(uint step, uint phase) {
  [[unroll]] for (uint ahead = 0; ahead < AHEAD; ++ahead) fetch_block(step, phase, ahead);
}

// `index` counts the parts of the matrices across.
MatrixB fetched_b(uint ahead, uint index) {
  MatrixB b;
  [[unroll]] for (uint e = 0; e < LANE_LENGTH; e += 2) {
    uvec4 vector = next_b[ahead * BLOCK_VECTORS + index * VECTORS + e / 8];
    f16vec2 pair = unpackFloat2x16(vector[e / 2 % 4]);
    b[e] = pair.x;
    if (e + 1 < LANE_LENGTH) b[e + 1] = pair.y;
  }
  return b;
}

#else
#include "gemm/weights.glsl"
const uint AHEAD = BLOCKS;
const uint B_PITCH = B_COLUMNS + QUAD_CELLS;
const uint B_SIZE = TILE_K * B_PITCH;
#endif

const uint PHASES = BLOCKS / AHEAD;
