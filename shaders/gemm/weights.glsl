// Loads B's tile from plain weights: TILE_K rows of TILE_N numbers. Needs tiles.glsl.
//
// B_CHUNKS  B can be loaded in aligned chunks, and otherwise number by number.

#if B_CHUNKS
#define LoadedB Chunk
layout(binding = 1, std430) readonly restrict buffer Weights { Chunk weights[]; };
#else
#define LoadedB Scattered
layout(binding = 1, std430) readonly restrict buffer Weights { Word weights[]; };
#endif

const uint B_COLUMNS = TILE_N / CHUNK;
const uint B_LOADS = (TILE_K * B_COLUMNS + THREADS - 1) / THREADS;

uint b_column(uint load) { return slot_modulo(load, B_COLUMNS); }
uint b_row(uint load) { return slot_over(load, B_COLUMNS); }
bool has_b(uint load) { return has_slot(load, TILE_K * B_COLUMNS); }

LoadedB next_b[B_LOADS];

void fetch_weights(uint step, uint load) {
  uint n = first_n + b_column(load) * CHUNK;
  uint term = term_of(first_k(step) + b_row(load));
  bool has_term = (WHOLE_K && K == TERMS) || term < TERMS;
  bool exists = has_b(load) && has_term && (N % TILE_N == 0 || n < N);
#if B_CHUNKS
  next_b[load] = Chunk(0);
  if (exists) next_b[load] = weights[term * (OUT_C / CHUNK) + (group * N + n) / CHUNK];
#else
  uint wanted = exists ? first_bits(int(N - n)) : 0;
  GATHER(next_b[load], weights, TERMS * OUT_C, term * OUT_C + group * N + n, wanted)
#endif
}

void fetch_b(uint step) { UNROLL_16(i, B_LOADS, fetch_weights(step, i)) }
