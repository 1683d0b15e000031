#version 450
#extension GL_EXT_control_flow_attributes : require
// The matrix product on cooperative matrices, with f32 sums. Each subgroup holds a PART_M x PART_N
// block. See tiles.glsl.
//
// BAND       A's tile is a band of the input, and a step takes TILE_K numbers from each run.
// HALF       The tensors are f16. Otherwise they are f32, and become PARTS halves each on the way.
// OCTETS     The sums go straight to memory. Otherwise they pass through shared memory in strips.
// ONE_PHASE  A split step has one phase. Several need a loop to stay in the registers, but nothing
//            can be moved into or out of that loop.

#include "cooperative/matrices.glsl"
#include "gemm/tiles.glsl"

const uint ROWS = TILE_M / PART_M;  // Of subgroups in a slice.
const uint COLUMNS = TILE_N / PART_N;
const uint DOWN = PART_M / MATRIX_M;  // Matrices in a subgroup's block.
const uint ACROSS = PART_N / MATRIX_N;
const uint SLICE_K = TILE_K / SLICES;
const uint DEPTH = SLICE_K / MATRIX_K;

uint slice, row, column;
Sums sums[DOWN * ACROSS];

#if BAND
#include "cooperative/band.glsl"
const uint STEP_RUNS = RUNS;
#else
#include "gemm/gather.glsl"
const uint STEP_RUNS = 1;
const uint PIXELS_A_ROW = 1;
uint run_row(uint run) { return 0; }
void locate_outputs() {}
#endif
const uint BLOCKS = STEP_RUNS * DEPTH;

// A Cell of shared memory holds a chunk in f16. 16 spare bytes a row keep a matrix's rows in
// different banks.
#if CHUNK == 8
#define Cell uvec4
#else
#define Cell uvec2
#endif
const uint QUAD_CELLS = 8 / CHUNK;  // For 16 bytes.
const uint A_PITCH = A_COLUMNS + (THIN != 0 ? 0 : QUAD_CELLS);
const uint A_SIZE = A_ROWS * A_PITCH;
const uint A_STRIDE = PIXELS_A_ROW * A_PITCH;

#include "cooperative/weights.glsl"

// At the end, the strips of sums take the place of the operands.
const uint STAGE_SIZE = PARTS * A_SIZE + B_SIZE;
const uint STRIP_QUADS = PART_N / 4;
const uint STRIP_PITCH = (STRIP_QUADS + 2) * QUAD_CELLS;
const uint STRIP_SIZE = MATRIX_M * STRIP_PITCH;
const uint STRIPS_END = OCTETS != 0 ? 0 : SLICES * ROWS * COLUMNS * STRIP_SIZE;
const uint STAGES_END = (STEPS > 1 ? STAGES : 1) * STAGE_SIZE;
shared Cell tiles[STAGES_END > STRIPS_END ? STAGES_END : STRIPS_END];

#if !HALF
#include "cooperative/scaling.glsl"
#include "cooperative/doubts.glsl"
#endif
#if OCTETS
#include "cooperative/octets.glsl"
#else
#include "cooperative/strips.glsl"
#endif

#if THIN
// A run's last block reaches past the window. The weights there are zero, but an input that is not
// finite would still spoil the sum. This matrix has all bits set in the columns that count.
shared uvec2 mask_cells[MATRIX_M * MATRIX_K / 4];
MatrixA mask;

void write_mask() {
  [[unroll]] for (uint i = 0; i < (mask_cells.length() + THREADS - 1) / THREADS; ++i) {
    uint cell = i * THREADS + gl_LocalInvocationIndex;
    bool counts = RUN_PITCH - MATRIX_K + 4 * cell % MATRIX_K < RUN_LENGTH;
    if (has_slot(i, mask_cells.length())) mask_cells[cell] = uvec2(counts ? ~0u : 0u);
  }
}
void read_mask() { coopMatLoad(mask, mask_cells, 0, MATRIX_K / 4, ROW_MAJOR); }

void apply_mask(inout MatrixA a) {
  [[unroll]] for (uint e = 0; e < a.length(); e += 2) {
    uint bits = packFloat2x16(f16vec2(a[e], a[e + 1]));
    f16vec2 kept = unpackFloat2x16(bits & packFloat2x16(f16vec2(mask[e], mask[e + 1])));
    a[e] = kept.x;
    a[e + 1] = kept.y;
  }
}
#else
void write_mask() {}
void read_mask() {}
void apply_mask(inout MatrixA a) {}
#endif

void fetch(uint step) {
  fetch_a(step);
#if !PACKED
  fetch_b(step);
#endif
}

void stash(uint stage) {
  uint base = stage * STAGE_SIZE;
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    if (!has_a(i)) continue;
    uint place = base + a_row(i) * A_PITCH + a_column(i);
#if HALF
    tiles[place] = chunk_of_a(i);
#else
    vec4 values = scaled(chunk_of_a(i));
    uvec2 high = high_part(values);
    tiles[place] = high;
    if (PARTS == 2) tiles[place + A_SIZE] = low_part(values, high);
#endif
  }
#if !PACKED
  [[unroll]] for (uint i = 0; i < B_LOADS; ++i) {
    if (has_b(i)) tiles[base + A_SIZE + b_row(i) * B_PITCH + b_column(i)] = join(next_b[i]);
  }
#endif
}

MatrixA matrix_a(uint step, uint block, uint strip, uint part) {
  uint corner = step % STAGES * STAGE_SIZE + row * PART_M * A_STRIDE + slice * (SLICE_K / CHUNK);
  uint further = part * A_SIZE + run_row(block / DEPTH) * A_PITCH + strip * MATRIX_M * A_STRIDE +
                 block % DEPTH * (MATRIX_K / CHUNK);
  MatrixA a;
  coopMatLoad(a, tiles, corner + further, A_STRIDE, ROW_MAJOR);
  if (RUN_LENGTH != RUN_PITCH && block % DEPTH == DEPTH - 1) apply_mask(a);
  return a;
}

#if PARTS == 2
MatrixB held[AHEAD * ACROSS * PARTS];  // This phase's weights, while the next one's arrive.

// Matrix units may truncate as they add, so each phase's sums are added up outside them. The
// product of the two low parts is too small to count.
void multiply_strip(uint step, uint phase, uint strip) {
  Sums large[ACROSS], small[ACROSS];
  [[unroll]] for (uint j = 0; j < ACROSS; ++j) large[j] = small[j] = Sums(0.0);
  [[unroll]] for (uint ahead = 0; ahead < AHEAD; ++ahead) {
    MatrixA high = matrix_a(step, phase * AHEAD + ahead, strip, 0);
    MatrixA low = matrix_a(step, phase * AHEAD + ahead, strip, 1);
    [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
      uint b = (ahead * ACROSS + j) * PARTS;
      small[j] = coopMatMulAdd(low, held[b], small[j]);
      large[j] = coopMatMulAdd(high, held[b], large[j]);
      small[j] = coopMatMulAdd(high, held[b + 1], small[j]);
    }
  }
  [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
    [[unroll]] for (int e = 0; e < small[j].length(); ++e) {
      sums[strip * ACROSS + j][e] += fma(small[j][e], 1.0 / LOW_SCALE, large[j][e]);
    }
  }
}

void multiply(uint step) {
  read_mask();
#if ONE_PHASE
  [[unroll]]
#else
  [[dont_unroll]]
#endif
  for (uint phase = 0; phase < PHASES; ++phase) {
    [[unroll]] for (uint i = 0; i < held.length(); ++i) {
      held[i] = fetched_b(i / (ACROSS * PARTS), i % (ACROSS * PARTS));
    }
    bool is_last = phase + 1 == PHASES;
    if (STEPS > 1 || !is_last) {
      fetch_phase(is_last ? min(step + 1, STEPS - 1) : step, is_last ? 0 : phase + 1);
    }
    [[unroll]] for (uint strip = 0; strip < DOWN; ++strip) {
      // This keeps NVIDIA's compiler from starting all strips at once, and spilling.
      if (strip > 0) subgroupBarrier();
      multiply_strip(step, phase, strip);
    }
  }
}

#else
void multiply_block(uint step, uint block) {
  MatrixB b[ACROSS];
  [[unroll]] for (uint j = 0; j < ACROSS; ++j) {
#if PACKED
    b[j] = fetched_b(block % AHEAD, j);
#else
    uint corner = (slice * SLICE_K + block * MATRIX_K) * B_PITCH +
                  (column * PART_N + j * MATRIX_N) / CHUNK;
    coopMatLoad(b[j], tiles, step % STAGES * STAGE_SIZE + A_SIZE + corner, B_PITCH, ROW_MAJOR);
#endif
  }
  [[unroll]] for (uint strip = 0; strip < DOWN; ++strip) {
    MatrixA a = matrix_a(step, block, strip, 0);
    // Going back and forth, each product shares an operand with the one before. On NVIDIA that
    // gains up to 5% in the largest parts, and can lose as much in others.
    [[unroll]] for (uint i = 0; i < ACROSS; ++i) {
      uint j = DOWN * ACROSS > 12 && strip % 2 == 1 ? ACROSS - 1 - i : i;
      sums[strip * ACROSS + j] = coopMatMulAdd(a, b[j], sums[strip * ACROSS + j]);
    }
  }
}

// Each block's registers are filled again as soon as it is done. The last step repeats its own
// first phase, since a branch would cost more.
void multiply(uint step) {
  read_mask();
  [[unroll]] for (uint block = 0; block < BLOCKS; ++block) {
    multiply_block(step, block);
    if (STASHES == 3 && block == 0) stash_and_fetch(step + 1);
#if PACKED
    if (block + AHEAD < BLOCKS) {
      fetch_block(step, block / AHEAD + 1, block % AHEAD);
    } else if (STEPS > 1) {
      fetch_block(min(step + 1, STEPS - 1), 0, block % AHEAD);
    }
#endif
  }
}
#endif

void start_walk() {
  locate_a();
  fetch(0);
#if PACKED
  fetch_phase(0, 0);
#endif
  [[unroll]] for (uint i = 0; i < sums.length(); ++i) sums[i] = Sums(0.0);
  fetch_early();
}

void main() {
  if (!find_tile()) return;
  column = gl_SubgroupID % COLUMNS;
  row = gl_SubgroupID / COLUMNS % ROWS;
  slice = SLICES == 1 ? 0 : gl_SubgroupID / (COLUMNS * ROWS);
  write_mask();
#if HALF
  start_walk();
  locate_outputs();
  walk_k();
  fetch_late();
  if (OCTETS == 0 && (STAGES > 1 || STEPS == 1)) barrier();
#else
  start_measuring();
  locate_outputs();
  [[dont_unroll]] for (uint walk = 0; walk < 2; ++walk) {
    start_walk();
    walk_k();
    if (!changes_scale()) break;
  }
  fetch_late();
  prepare_judging();
#endif
  emit_sums();
#if !HALF
  settle_doubts();
#endif
}
