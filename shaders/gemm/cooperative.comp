#version 450
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
// The f16 matrix product on cooperative matrices, with f32 sums. Each subgroup holds a
// PART_M x PART_N block. See tiles.glsl.

#include "gemm/tiles.glsl"

layout(constant_id = 40) const uint MATRIX_M = 16;
layout(constant_id = 41) const uint MATRIX_N = 16;
layout(constant_id = 42) const uint MATRIX_K = 16;

#define MatrixA coopmat<float16_t, gl_ScopeSubgroup, MATRIX_M, MATRIX_K, gl_MatrixUseA>
#define MatrixB coopmat<float16_t, gl_ScopeSubgroup, MATRIX_K, MATRIX_N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, MATRIX_M, MATRIX_N, gl_MatrixUseAccumulator>
const int ROW_MAJOR = gl_CooperativeMatrixLayoutRowMajor;

const uint ROWS = TILE_M / PART_M;  // Of subgroups in a slice.
const uint COLUMNS = TILE_N / PART_N;
const uint DOWN = PART_M / MATRIX_M;  // Matrices in a subgroup's block.
const uint ACROSS = PART_N / MATRIX_N;
const uint SLICE_K = TILE_K / SLICES;

// Both tiles are row-major, and one spare chunk a row keeps a matrix's rows in different banks.
// The sums leave through the same memory, in strips of one matrix's height from each subgroup.
const uint A_PITCH = A_COLUMNS + 1;
const uint B_PITCH = B_COLUMNS + 1;
const uint A_SIZE = TILE_M * A_PITCH;
const uint STAGE_SIZE = A_SIZE + TILE_K * B_PITCH;
const uint STRIP_QUADS = TILE_N / 4;
const uint STRIP_PITCH = STRIP_QUADS + 2;
const uint STRIP_ROWS = ROWS * MATRIX_M;
const uint SUMS_SIZE = SLICES * STRIP_ROWS * STRIP_PITCH;
shared uvec4 tiles[STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE];

uint slice, row, column;
Sums sums[DOWN * ACROSS];

void stash(uint stage) {
  uint base = stage * STAGE_SIZE;
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    if (has_a_row(i)) tiles[base + a_row(i) * A_PITCH + a_column()] = join(next_a[i]);
  }
  [[unroll]] for (uint i = 0; i < B_LOADS; ++i) {
    if (has_b_row(i)) tiles[base + A_SIZE + b_row(i) * B_PITCH + b_column()] = join(next_b[i]);
  }
}

void multiply(uint stage) {
  uint a_base = stage * STAGE_SIZE + row * PART_M * A_PITCH + slice * (SLICE_K / CHUNK);
  uint b_base = stage * STAGE_SIZE + A_SIZE + slice * SLICE_K * B_PITCH + column * (PART_N / CHUNK);
  [[unroll]] for (uint k = 0; k < SLICE_K; k += MATRIX_K) {
    MatrixB b[ACROSS];
    [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
      coopMatLoad(b[j], tiles, b_base + k * B_PITCH + j * (MATRIX_N / CHUNK), B_PITCH, ROW_MAJOR);
    }
    [[unroll]] for (uint i = 0; i < DOWN; ++i) {
      MatrixA a;
      coopMatLoad(a, tiles, a_base + i * MATRIX_M * A_PITCH + k / CHUNK, A_PITCH, ROW_MAJOR);
      [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
        sums[i * ACROSS + j] = coopMatMulAdd(a, b[j], sums[i * ACROSS + j]);
      }
    }
  }
}

void emit_strip(uint strip) {
  const uint QUADS = STRIP_ROWS * STRIP_QUADS;
  [[unroll]] for (uint first = 0; first < QUADS; first += THREADS) {
    uint place = first + gl_LocalInvocationIndex;
    if (QUADS % THREADS == 0 || place < QUADS) {
      uint line = place / STRIP_QUADS;
      uint quad = place % STRIP_QUADS;
      vec4 sum = uintBitsToFloat(tiles[line * STRIP_PITCH + quad]);
      [[unroll]] for (uint s = 1; s < SLICES; ++s) {
        sum += uintBitsToFloat(tiles[(s * STRIP_ROWS + line) * STRIP_PITCH + quad]);
      }
      emit(line / MATRIX_M * PART_M + strip * MATRIX_M + line % MATRIX_M, quad, sum);
    }
  }
}

void main() {
  if (!find_tile()) return;
  column = gl_SubgroupID % COLUMNS;
  row = gl_SubgroupID / COLUMNS % ROWS;
  slice = SLICES == 1 ? 0 : gl_SubgroupID / (COLUMNS * ROWS);
  [[unroll]] for (uint i = 0; i < DOWN * ACROSS; ++i) sums[i] = Sums(0.0);

  walk_k();

  uint base = (slice * STRIP_ROWS + row * MATRIX_M) * STRIP_PITCH + column * (PART_N / 4);
  [[unroll]] for (uint i = 0; i < DOWN; ++i) {
    if (i > 0 || STAGES > 1) barrier();
    [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
      coopMatStore(sums[i * ACROSS + j], tiles, base + j * (MATRIX_N / 4), STRIP_PITCH, ROW_MAJOR);
    }
    barrier();
    emit_strip(i);
  }
}
