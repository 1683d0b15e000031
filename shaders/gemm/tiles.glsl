// A convolution seen as a matrix product, one TILE_M x TILE_N block of it to a work group.
//
// A row of A is an output pixel's window, and is taken from the input as it is needed. B is the
// weights, [TAPS][GROUP_IN_C][OUT_C]. K is walked in STEPS steps: while one is multiplied from
// shared memory, the next is on its way to registers.
//
// K can be divided twice: among SPLITS work groups, whose sums finish.comp adds, and among SLICES
// parts of one work group, which add theirs through shared memory.
//
// A_CHUNKS   A can be loaded in aligned chunks, and otherwise number by number.
// REFETCHES  The last step fetches itself again, which spares the loop a branch.
// STASHES    With 0, a step stashes its own tiles before its barrier. With two stages it can stash
//            the next step's instead: before its product (1), after it (2), or where multiply()
//            chooses (3). Those refetch.
// PARTIAL    Write plain f32 sums, [SPLITS][M][GROUPS][N rounded up to 4], with no epilogue.

#include "common/grid.glsl"
#include "common/tensor.glsl"
#include "common/unroll.glsl"
#include "common/window.glsl"
#include "gemm/chunks.glsl"
#include "gemm/runs.glsl"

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
layout(constant_id = 35) const uint STEPS = 1;
layout(constant_id = 36) const uint TILES_M = 1;

const uint M = OUT_PIXELS;
const uint N = GROUP_OUT_C;
const uint QUADS = (N + 3) / 4;
const uint TILES_N = (N + TILE_N - 1) / TILE_N;
const bool WHOLE_K = STEPS * SPLITS * TILE_K == K;

#if A_CHUNKS
#define LoadedA Chunk
layout(binding = 0, std430) readonly restrict buffer Source { Chunk source[]; };
#else
#define LoadedA Scattered
layout(binding = 0, std430) readonly restrict buffer Source { Word source[]; };
#endif
#if PARTIAL
layout(binding = 4, std430) writeonly restrict buffer Result { vec4 result[]; };
#else
#include "common/epilogue.glsl"
#include "common/result.glsl"
#endif

// The invocations take the chunks of a tile in turn. These are the remainder and the quotient of
// the number of an invocation's chunk, in a form that shows the compiler what its loads share.
uint slot_modulo(uint load, uint size) {
  uint id = gl_LocalInvocationIndex;
  uint ahead = THREADS % size == 0 ? 0 : load * THREADS;
  return size % THREADS == 0 ? id + ahead % size : (id + ahead) % size;
}
uint slot_over(uint load, uint size) {
  uint id = gl_LocalInvocationIndex;
  uint aligned = load * THREADS / size + (size % THREADS == 0 ? 0 : id / size);
  return THREADS % size == 0 || size % THREADS == 0 ? aligned : (id + load * THREADS) / size;
}
bool has_slot(uint load, uint count) {
  return (load + 1) * THREADS <= count || gl_LocalInvocationIndex < count - load * THREADS;
}

uint first_m, first_n, group, split;

// False for a work group to spare. A wide product is walked in stripes of several rows of tiles, so
// that the groups that run together share more of their operands.
bool find_tile() {
  const uint STRIPE = TILES_N > 8 && TILES_M % 8 == 0 ? 8 : 1;
  uint index = group_index();
  first_n = index / STRIPE % TILES_N * TILE_N;
  first_m = (index / (STRIPE * TILES_N) * STRIPE + index % STRIPE) % TILES_M * TILE_M;
  group = index / (TILES_N * TILES_M) % GROUPS;
  split = SPLITS == 1 ? 0 : index / (TILES_N * TILES_M * GROUPS);
  return index < TILES_N * TILES_M * GROUPS * SPLITS;
}

uint first_k(uint step) { return (split * STEPS + step) * TILE_K; }

// The grid's z is 0, which no compiler knows. NVIDIA's OpenGL ignores hints and unrolls a loop of
// known length until it outgrows the instruction cache.
uint step_count() { return STEPS + (STEPS > 1 ? gl_WorkGroupID.z : 0); }

// The shader starts to load a step's tiles into registers, moves them to a shared buffer, and
// multiplies that buffer's tiles.
void fetch(uint step);
void stash(uint stage);
void multiply(uint step);

void stash_and_fetch(uint step) {
  stash(step % STAGES);
  fetch(min(step + 1, STEPS - 1));
}

// The first step has been fetched.
void walk_k() {
  uint steps = step_count();
  uint step = 0;
#if STASHES
  stash_and_fetch(0);
  do {
    barrier();
    if (STASHES == 1) stash_and_fetch(step + 1);
    multiply(step);
    if (STASHES == 2) stash_and_fetch(step + 1);
  } while (++step < steps);
#else
  do {
    stash(step % STAGES);
    barrier();
#if REFETCHES
    if (STEPS > 1) fetch(min(step + 1, STEPS - 1));
#else
    if (step + 1 < steps) fetch(step + 1);
#endif
    multiply(step);
    if (STAGES == 1 && STEPS > 1) barrier();
  } while (++step < steps);
#endif
}

// Four neighbouring outputs. Tiles overhang, so they need not exist.
struct Target {
  uint pixel;
  uint quad;
  bool exists;
};

// `quad` counts from the tile's corner.
Target target_of(uint pixel, bool has_pixel, uint quad) {
  uint column = first_n / 4 + quad;
  return Target(pixel, column, has_pixel && (N % TILE_N == 0 || column < QUADS));
}

uint index_of(Target to) { return ((split * M + to.pixel) * GROUPS + group) * QUADS + to.quad; }

// What the epilogue adds. A small tile loads these before its first step, and so waits only once.
vec4 bias_of(uint quad) {
#if PARTIAL
  return vec4(0.0);
#else
  return bias[group * QUADS + (N % TILE_N == 0 ? quad : min(quad, QUADS - 1))];
#endif
}

vec4 residual_of(Target to) {
#if PARTIAL
  return vec4(0.0);
#else
  vec4 value = vec4(0.0);
  if (to.exists) value = residual_at(index_of(to));
  return value;
#endif
}

void emit(Target to, vec4 sum, vec4 its_bias, vec4 its_residual) {
#if PARTIAL
  if (to.exists) result[index_of(to)] = sum;
#else
  Quad value = narrow(finished(sum, its_bias, its_residual));
  if (to.exists) result[index_of(to)] = value;
#endif
}
