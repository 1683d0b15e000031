// A convolution seen as a matrix product, one TILE_M x TILE_N block of it to a work group.
//
// Row m of A is output pixel m's window, and is gathered from the input as it is needed. B is the
// weights, [TAPS][GROUP_IN_C][OUT_C]. K is walked in steps of TILE_K: while one step is multiplied
// from shared memory, the next is on its way to registers.
//
// A window is made of runs of numbers that are neighbours in memory: RUN_TAPS taps each. k counts
// as if zeros filled each run up to whole chunks, so a chunk needs only one address.
//
// K can be divided twice: among SPLITS work groups, whose sums finish.comp adds, and among SLICES
// parts of one work group, which add theirs through shared memory.
//
// A_CHUNKS  A can be loaded in aligned chunks, and otherwise number by number. B_CHUNKS likewise.
// PARTIAL   Write plain f32 sums, [SPLITS][M][GROUPS][N rounded up to 4], with no epilogue.

#include "common/grid.glsl"
#include "common/tensor.glsl"
#include "common/window.glsl"
#include "gemm/chunks.glsl"

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint THREADS = 64;
layout(constant_id = 2) const uint TILE_M = 32;
layout(constant_id = 3) const uint TILE_N = 32;
layout(constant_id = 4) const uint TILE_K = 16;
layout(constant_id = 5) const uint PART_M = 16;  // The block of one invocation, or one subgroup.
layout(constant_id = 6) const uint PART_N = 16;
layout(constant_id = 7) const uint SLICES = 1;
layout(constant_id = 8) const uint SPLITS = 1;
layout(constant_id = 9) const uint STAGES = 1;  // Shared buffers. A second saves a barrier.
layout(constant_id = 29) const uint RUN_TAPS = 1;  // 1 or WINDOW_W.

const uint M = OUT_PIXELS;
const uint N = GROUP_OUT_C;
const uint RUN_LENGTH = RUN_TAPS * GROUP_IN_C;
const uint RUN_PITCH = (RUN_LENGTH + CHUNK - 1) / CHUNK * CHUNK;
const uint K = TAPS / RUN_TAPS * RUN_PITCH;
const uint TILES_M = (M + TILE_M - 1) / TILE_M;
const uint TILES_N = (N + TILE_N - 1) / TILE_N;
const uint STEPS = (K + SPLITS * TILE_K - 1) / (SPLITS * TILE_K);
const bool WHOLE_K = STEPS * SPLITS * TILE_K == K;

#if A_CHUNKS
#define LoadedA Chunk
layout(binding = 0, std430) readonly restrict buffer Source { Chunk source[]; };
#else
#define LoadedA Scattered
layout(binding = 0, std430) readonly restrict buffer Source { Word source[]; };
#endif
#if B_CHUNKS
#define LoadedB Chunk
layout(binding = 1, std430) readonly restrict buffer Weights { Chunk weights[]; };
#else
#define LoadedB Scattered
layout(binding = 1, std430) readonly restrict buffer Weights { Word weights[]; };
#endif
#if PARTIAL
layout(binding = 4, std430) writeonly restrict buffer Result { vec4 result[]; };
#else
#include "common/epilogue.glsl"
layout(binding = 4, std430) writeonly restrict buffer Result { Quad result[]; };
#endif

// An invocation loads one column of chunks from each operand's tile, every A_PASS or B_PASS rows.
const uint A_COLUMNS = TILE_K / CHUNK;
const uint A_PASS = THREADS / A_COLUMNS;
const uint A_LOADS = (TILE_M + A_PASS - 1) / A_PASS;
const uint B_COLUMNS = TILE_N / CHUNK;
const uint B_PASS = THREADS / B_COLUMNS;
const uint B_LOADS = (TILE_K + B_PASS - 1) / B_PASS;

uint a_column() { return gl_LocalInvocationIndex % A_COLUMNS; }
uint b_column() { return gl_LocalInvocationIndex % B_COLUMNS; }
uint a_row(uint load) { return gl_LocalInvocationIndex / A_COLUMNS + load * A_PASS; }
uint b_row(uint load) { return gl_LocalInvocationIndex / B_COLUMNS + load * B_PASS; }
bool has_a_row(uint load) { return TILE_M % A_PASS == 0 || a_row(load) < TILE_M; }
bool has_b_row(uint load) { return TILE_K % B_PASS == 0 || b_row(load) < TILE_K; }

uint first_m, first_n, group, split;
Place corners[A_LOADS];
LoadedA next_a[A_LOADS];  // Joined only when stashed, so that nothing waits for them before.
LoadedB next_b[B_LOADS];

// False for a work group to spare. Rows past the edge repeat the last one, which costs no test in
// the loop; emit() drops their sums.
bool find_tile() {
  uint index = group_index();
  first_n = index % TILES_N * TILE_N;
  first_m = index / TILES_N % TILES_M * TILE_M;
  group = index / (TILES_N * TILES_M) % GROUPS;
  split = SPLITS == 1 ? 0 : index / (TILES_N * TILES_M * GROUPS);
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    corners[i] = window_corner(min(first_m + a_row(i), M - 1));
  }
  return index < TILES_N * TILES_M * GROUPS * SPLITS;
}

uint run_of(uint k) { return TAPS == RUN_TAPS ? 0 : k / RUN_PITCH; }

void fetch_a(uint k) {
  Place tap = tap_offset(run_of(k) * RUN_TAPS);
  uint along = k - run_of(k) * RUN_PITCH;
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    uvec2 xy = corners[i].xy + tap.xy;
    bool exists = has_a_row(i) && (WHOLE_K || k < K) && inside(RUN_TAPS == 1 ? xy : uvec2(0, xy.y));
#if A_CHUNKS
    uint offset = tap.pixel * (IN_C / CHUNK) + group * (GROUP_IN_C / CHUNK) + along / CHUNK;
    next_a[i] = Chunk(0);
    if (exists) next_a[i] = source[corners[i].pixel * (IN_C / CHUNK) + offset];
#else
    uint wanted = exists ? first_bits(int(RUN_LENGTH - along)) : 0;
    if (RUN_TAPS > 1 && PAD_X > 0) {
      int in_row = int(xy.x * IN_C + along);
      wanted &= first_bits(int(IN_W * IN_C) - in_row) & ~first_bits(-in_row);
    }
    uint offset = tap.pixel * IN_C + group * GROUP_IN_C + along;
    GATHER(next_a[i], source, BATCH * IN_H * IN_W * IN_C, corners[i].pixel * IN_C + offset, wanted)
#endif
  }
}

void fetch_b(uint first_k) {
  uint n = first_n + b_column() * CHUNK;
  [[unroll]] for (uint i = 0; i < B_LOADS; ++i) {
    uint k = first_k + b_row(i);
    bool exists = has_b_row(i) && (WHOLE_K || k < K) && (N % TILE_N == 0 || n < N);
    if (RUN_PITCH != RUN_LENGTH) {
      exists = exists && k - run_of(k) * RUN_PITCH < RUN_LENGTH;
      k -= run_of(k) * (RUN_PITCH - RUN_LENGTH);
    }
#if B_CHUNKS
    next_b[i] = Chunk(0);
    if (exists) next_b[i] = weights[k * (OUT_C / CHUNK) + (group * N + n) / CHUNK];
#else
    uint wanted = exists ? first_bits(int(N - n)) : 0;
    GATHER(next_b[i], weights, TAPS * GROUP_IN_C * OUT_C, k * OUT_C + group * N + n, wanted)
#endif
  }
}

// Starts to load one step's tiles into next_a and next_b.
void fetch(uint step) {
  uint k = (split * STEPS + step) * TILE_K;
  fetch_a(k + a_column() * CHUNK);
  fetch_b(k);
}

// The shader moves next_a and next_b to a shared buffer, and multiplies that buffer's tiles.
void stash(uint stage);
void multiply(uint stage);

void walk_k() {
  // The grid's z is 0, which no compiler knows. NVIDIA's OpenGL ignores hints and unrolls a loop of
  // known length until it outgrows the instruction cache.
  uint steps = STEPS + (STEPS > 1 ? gl_WorkGroupID.z : 0);
  fetch(0);
  for (uint step = 0; step < steps; ++step) {
    stash(step % STAGES);
    barrier();
    if (step + 1 < steps) fetch(step + 1);
    multiply(step % STAGES);
    if (STAGES == 1) barrier();
  }
}

// Writes four neighbouring sums. `row` and `quad` count from the tile's corner.
void emit(uint row, uint quad, vec4 sum) {
  const uint QUADS = (N + 3) / 4;
  uint m = first_m + row;
  uint column = first_n / 4 + quad;
  if ((M % TILE_M != 0 && m >= M) || (N % TILE_N != 0 && column >= QUADS)) return;
  uint channel = group * QUADS + column;
  uint index = (split * M + m) * (GROUPS * QUADS) + channel;
#if PARTIAL
  result[index] = sum;
#else
  result[index] = narrow(epilogue(sum, index, channel));
#endif
}
