#version 450
#extension GL_EXT_control_flow_attributes : require
// The portable matrix product: f32 multiply-adds on a PART_M x PART_N block in each invocation's
// registers. See tiles.glsl.
//
// An invocation's rows and quads are spread evenly over the tile, so that neighbours read
// neighbouring vectors of shared memory. 32 neighbours cover 4 rows and 8 quads, which needs the
// fewest distinct reads. They come in pairs that share their quads, since NVIDIA serves a read of
// vectors twice as fast then.
//
// TRANSPOSES  A's tile is held by k, so that four rows are read at once. That needs fewer registers.

#include "gemm/tiles.glsl"
#include "gemm/gather.glsl"
#include "gemm/weights.glsl"

const uint ROWS = TILE_M / PART_M;  // Of invocations in a slice.
const uint COLUMNS = TILE_N / PART_N;
const uint NEIGHBOURS = COLUMNS < 8 ? COLUMNS : 8;
const uint PART_QUADS = PART_N / 4;
const uint SLICE_QUADS = A_COLUMNS / SLICES;

// A is [k / 4][m] or [k][m / 4], with padding that spreads its stores over the banks.
// B is [k][n / 4].
const uint A_PITCH = TILE_M + (A_COLUMNS < 8 ? 8 / A_COLUMNS : 1);
const uint A_SIZE = A_COLUMNS * A_PITCH;
const uint B_FIRST = TRANSPOSES != 0 ? 0 : A_SIZE;
const uint STAGE_SIZE = B_FIRST + TILE_K * B_COLUMNS;
const uint TILE_QUADS = TILE_M * B_COLUMNS;
const uint SUMS_SIZE = SLICES > 1 ? SLICES * TILE_QUADS : 0;
shared vec4 tiles[STAGES * STAGE_SIZE > SUMS_SIZE ? STAGES * STAGE_SIZE : SUMS_SIZE];
#if TRANSPOSES
// Compilers join reads of single numbers, but are slow to store one into a vector.
shared float transposed[STAGES * A_SIZE * 4];
const uint A_STAGE_SIZE = A_SIZE;
#else
const uint A_STAGE_SIZE = STAGE_SIZE;
#endif

uint slice, row, column;
const uint SUMS = PART_M * PART_QUADS;
vec4 sums[SUMS];

void fetch(uint step) {
  fetch_a(step);
  fetch_b(step);
}

void stash_a(uint stage, uint load) {
  uint first = stage * A_STAGE_SIZE + a_column(load) * A_PITCH;
  vec4 values = widen(chunk_of_a(load));
#if TRANSPOSES
  UNROLL_4(e, 4, transposed[4 * first + a_row(load) + e * TILE_M] = values[e])
#else
  tiles[first + a_row(load)] = values;
#endif
}

void stash_b(uint stage, uint load) {
  uint place = stage * STAGE_SIZE + B_FIRST + b_row(load) * B_COLUMNS + b_column(load);
  tiles[place] = widen(join(next_b[load]));
}

void stash(uint stage) {
  UNROLL_16(i, A_LOADS, if (has_a(i)) stash_a(stage, i))
  UNROLL_16(i, B_LOADS, if (has_b(i)) stash_b(stage, i))
}

#if TRANSPOSES
uint row_of(uint i) { return (row + i / 4 * ROWS) * 4 + i % 4; }

// In a wide part, the operands of one k wait here until those of the next are being read. So a
// step's last product fills the wait behind the next barrier. Narrow parts are for GPUs that have
// no registers to spare for that.
const bool DEFERS = PART_N > 4;
vec4 held_a[PART_M / 4], held_b[PART_QUADS];

void clear_held() {
  UNROLL_4(j, PART_QUADS, held_b[j] = vec4(0.0))
  UNROLL_4(i, PART_M / 4, held_a[i] = vec4(0.0))
}

// Going back and forth, each product shares an operand with the one before, which spares NVIDIA a
// read of its registers.
void multiply_held() {
  UNROLL_16(i, PART_M,
    UNROLL_16(n, PART_N,
      uint j = i % 2 == 0 ? n : PART_N - 1 - n;
      sums[i * PART_QUADS + j / 4][j % 4] =
          fma(held_a[i / 4][i % 4], held_b[j / 4][j % 4], sums[i * PART_QUADS + j / 4][j % 4])))
}

vec4 four_rows(uint at) {
  return vec4(transposed[4 * at], transposed[4 * at + 1], transposed[4 * at + 2],
              transposed[4 * at + 3]);
}

void multiply_quad(uint a_first, uint b_first) {
  UNROLL_4(e, 4,
    vec4 b[PART_QUADS];
    vec4 a[PART_M / 4];
    UNROLL_4(j, PART_QUADS, b[j] = tiles[b_first + e * B_COLUMNS + j * COLUMNS])
    UNROLL_4(i, PART_M / 4, a[i] = four_rows(a_first + e * (TILE_M / 4) + i * ROWS))
    if (DEFERS) multiply_held();
    UNROLL_4(j, PART_QUADS, held_b[j] = b[j])
    UNROLL_4(i, PART_M / 4, held_a[i] = a[i])
    if (!DEFERS) multiply_held())
}
#else
uint row_of(uint i) { return row + i * ROWS; }
const bool DEFERS = false;
void clear_held() {}
void multiply_held() {}

void multiply_quad(uint a_first, uint b_first) {
  vec4 b[PART_N];
  UNROLL_16(j, PART_N, b[j] = tiles[b_first + j % 4 * B_COLUMNS + j / 4 * COLUMNS])
  UNROLL_16(i, PART_M,
    vec4 a = tiles[a_first + i * ROWS];
    UNROLL_4(j, PART_QUADS,
      vec4 sum = fma(a.xxxx, b[4 * j], sums[i * PART_QUADS + j]);
      sum = fma(a.yyyy, b[4 * j + 1], sum);
      sum = fma(a.zzzz, b[4 * j + 2], sum);
      sums[i * PART_QUADS + j] = fma(a.wwww, b[4 * j + 3], sum)))
}
#endif

void multiply(uint step) {
  uint a_first = step % STAGES * A_STAGE_SIZE + slice * SLICE_QUADS * A_PITCH + row;
  uint b_first = step % STAGES * STAGE_SIZE + B_FIRST + slice * SLICE_QUADS * 4 * B_COLUMNS + column;
  UNROLL_8(quad, SLICE_QUADS,
    multiply_quad(a_first + quad * A_PITCH, b_first + quad * 4 * B_COLUMNS))
}

// With several slices, the invocations share out the tile's quads anew, and each stays in a column.
const uint SHARED_QUADS = SLICES > 1 ? (TILE_QUADS + THREADS - 1) / THREADS : 1;
vec4 shared_bias, residuals[SHARED_QUADS];

Target shared_target(uint i) {
  Target to = target_at(slot_over(i, B_COLUMNS), slot_modulo(i, B_COLUMNS));
  to.exists = to.exists && has_slot(i, TILE_QUADS);
  return to;
}

uint quad_of(uint i) { return column + i % PART_QUADS * COLUMNS; }

void emit_shared(uint i) {
  uint place = i * THREADS + gl_LocalInvocationIndex;
  vec4 sum = tiles[place];
  [[unroll]] for (uint s = 1; s < SLICES; ++s) sum += tiles[s * TILE_QUADS + place];
  emit(shared_target(i), sum, shared_bias, residuals[i]);
}

void emit_slices() {
  if (STAGES > 1 || STEPS == 1) barrier();
  uint first = slice * TILE_QUADS;
  UNROLL_32(i, SUMS, tiles[first + row_of(i / PART_QUADS) * B_COLUMNS + quad_of(i)] = sums[i])
  barrier();
  UNROLL_16(i, SHARED_QUADS, if (has_slot(i, TILE_QUADS)) emit_shared(i))
}

vec4 biases[PART_QUADS];

void emit_own(uint i) {
  Target to = target_at(row_of(i / PART_QUADS), quad_of(i));
  emit(to, sums[i], biases[i % PART_QUADS], residual_of(to));
}

void main() {
  if (!find_tile()) return;
  const uint PAIR = ROWS % 2 == 0 ? 2 : 1;
  uint id = gl_LocalInvocationIndex % (ROWS * COLUMNS);
  slice = SLICES == 1 ? 0 : gl_LocalInvocationIndex / (ROWS * COLUMNS);
  row = id / (PAIR * NEIGHBOURS) % (ROWS / PAIR) * PAIR + id % PAIR;
  column = id / (NEIGHBOURS * ROWS) * NEIGHBOURS + id / PAIR % NEIGHBOURS;
  UNROLL_32(i, SUMS, sums[i] = vec4(0.0))

  locate_a();
  fetch(0);
  if (SLICES > 1) {
    shared_bias = bias_of(shared_target(0).quad);
    UNROLL_16(i, SHARED_QUADS, residuals[i] = residual_of(shared_target(i)))
  }
  clear_held();
  walk_k();
  if (DEFERS) multiply_held();

  if (SLICES > 1) {
    emit_slices();
  } else {
    UNROLL_4(j, PART_QUADS, biases[j] = bias_of(first_n / 4 + quad_of(j)))
    UNROLL_32(i, SUMS, emit_own(i))
  }
}
