#version 450
#extension GL_EXT_control_flow_attributes : require
// The portable matrix product: f32 multiply-adds on a PART_M x PART_N block in each invocation's
// registers. See tiles.glsl.
//
// An invocation's rows and quads are spread evenly over the tile, so that neighbours read
// neighbouring vectors of shared memory. 32 neighbours cover 4 rows and 8 quads, which needs the
// fewest distinct reads.

#include "gemm/tiles.glsl"

const uint ROWS = TILE_M / PART_M;  // Of invocations in a slice.
const uint COLUMNS = TILE_N / PART_N;
const uint NEIGHBOURS = COLUMNS < 8 ? COLUMNS : 8;
const uint PART_QUADS = PART_N / 4;
const uint SLICE_QUADS = A_COLUMNS / SLICES;

// A is [k / 4][m], with padding that spreads its stores over the banks. B is [k][n / 4].
const uint A_PITCH = TILE_M + (A_COLUMNS < 8 ? 8 / A_COLUMNS : 1);
const uint A_SIZE = A_COLUMNS * A_PITCH;
const uint STAGE_SIZE = A_SIZE + TILE_K * B_COLUMNS;
const uint TILE_QUADS = TILE_M * B_COLUMNS;
const uint SUMS_SIZE = SLICES > 1 ? SLICES * TILE_QUADS : 0;
shared vec4 tiles[STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE];

uint slice, row, column;
vec4 sums[PART_M * PART_QUADS];

void stash(uint stage) {
  uint base = stage * STAGE_SIZE;
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    if (has_a_row(i)) tiles[base + a_column() * A_PITCH + a_row(i)] = widen(join(next_a[i]));
  }
  [[unroll]] for (uint i = 0; i < B_LOADS; ++i) {
    uint place = base + A_SIZE + b_row(i) * B_COLUMNS + b_column();
    if (has_b_row(i)) tiles[place] = widen(join(next_b[i]));
  }
}

void multiply(uint stage) {
  uint a_base = stage * STAGE_SIZE + slice * SLICE_QUADS * A_PITCH + row;
  uint b_base = stage * STAGE_SIZE + A_SIZE + slice * SLICE_QUADS * 4 * B_COLUMNS + column;
  [[unroll]] for (uint quad = 0; quad < SLICE_QUADS; ++quad) {
    vec4 b[PART_N];
    [[unroll]] for (uint j = 0; j < PART_N; ++j) {
      b[j] = tiles[b_base + (quad * 4 + j % 4) * B_COLUMNS + j / 4 * COLUMNS];
    }
    [[unroll]] for (uint i = 0; i < PART_M; ++i) {
      vec4 a = tiles[a_base + quad * A_PITCH + i * ROWS];
      [[unroll]] for (uint j = 0; j < PART_QUADS; ++j) {
        vec4 sum = fma(a.xxxx, b[4 * j], sums[i * PART_QUADS + j]);
        sum = fma(a.yyyy, b[4 * j + 1], sum);
        sum = fma(a.zzzz, b[4 * j + 2], sum);
        sums[i * PART_QUADS + j] = fma(a.wwww, b[4 * j + 3], sum);
      }
    }
  }
}

void emit_slices() {
  if (STAGES > 1) barrier();
  [[unroll]] for (uint i = 0; i < PART_M * PART_QUADS; ++i) {
    uint place = (row + i / PART_QUADS * ROWS) * B_COLUMNS + column + i % PART_QUADS * COLUMNS;
    tiles[slice * TILE_QUADS + place] = sums[i];
  }
  barrier();
  [[unroll]] for (uint first = 0; first < TILE_QUADS; first += THREADS) {
    uint place = first + gl_LocalInvocationIndex;
    if (TILE_QUADS % THREADS == 0 || place < TILE_QUADS) {
      vec4 sum = tiles[place];
      [[unroll]] for (uint s = 1; s < SLICES; ++s) sum += tiles[s * TILE_QUADS + place];
      emit(place / B_COLUMNS, place % B_COLUMNS, sum);
    }
  }
}

void main() {
  if (!find_tile()) return;
  uint id = gl_LocalInvocationIndex % (ROWS * COLUMNS);
  slice = SLICES == 1 ? 0 : gl_LocalInvocationIndex / (ROWS * COLUMNS);
  row = id / NEIGHBOURS % ROWS;
  column = id / (NEIGHBOURS * ROWS) * NEIGHBOURS + id % NEIGHBOURS;
  [[unroll]] for (uint i = 0; i < PART_M * PART_QUADS; ++i) sums[i] = vec4(0.0);

  walk_k();

  if (SLICES > 1) {
    emit_slices();
  } else {
    [[unroll]] for (uint i = 0; i < PART_M * PART_QUADS; ++i) {
      emit(row + i / PART_QUADS * ROWS, column + i % PART_QUADS * COLUMNS, sums[i]);
    }
  }
}
