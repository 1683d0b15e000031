// Loads A's tile row by row: TILE_K numbers from each of TILE_M windows. Needs tiles.glsl.
//
// TAP_MASKS  Which taps fall on padding is found once, and not in each step. Needs A_CHUNKS, and a
//            window of at most 32 taps.

const uint A_COLUMNS = TILE_K / CHUNK;
const uint A_ROWS = TILE_M;
const uint A_LOADS = (A_ROWS * A_COLUMNS + THREADS - 1) / THREADS;

uint a_column(uint load) { return slot_modulo(load, A_COLUMNS); }
uint a_row(uint load) { return slot_over(load, A_COLUMNS); }
bool has_a(uint load) { return has_slot(load, A_ROWS * A_COLUMNS); }

Place corners[A_LOADS];
uint taps_inside[A_LOADS];
LoadedA next_a[A_LOADS];  // Joined only when stashed, so that nothing waits for them before.

// Rows past the edge repeat the last one, which costs no test in the loop.
void locate_chunk(uint load) {
  uint pixel = first_m + a_row(load);
  corners[load] = window_corner(M % TILE_M == 0 ? pixel : min(pixel, M - 1));
#if TAP_MASKS
  uvec2 xy = corners[load].xy;
  uint line = 0, taps = 0;
  [[unroll]] for (uint x = 0; x < WINDOW_W; ++x) line |= xy.x + x * DILATION_X < IN_W ? 1u << x : 0;
  [[unroll]] for (uint y = 0; y < WINDOW_H; ++y) {
    taps |= xy.y + y * DILATION_Y < IN_H ? line << y * WINDOW_W : 0;
  }
  taps_inside[load] = taps;
#endif
}

void fetch_chunk(uint step, uint load) {
  uint k = first_k(step) + a_column(load) * CHUNK;
  uint run = run_of(RUN_PITCH % TILE_K == 0 ? first_k(step) : k);  // Then the group agrees on it.
  Place tap = tap_offset(run * RUN_TAPS);
  uvec2 xy = corners[load].xy + tap.xy;
#if TAP_MASKS
  bool exists = has_a(load) && (WHOLE_K || k < K) && (taps_inside[load] & 1u << run) != 0;
#else
  bool exists = has_a(load) && (WHOLE_K || k < K) && inside(RUN_TAPS == 1 ? xy : uvec2(0, xy.y));
#endif
#if A_CHUNKS
  uint offset = tap.pixel * (IN_C / CHUNK) + group * (GROUP_IN_C / CHUNK) +
                first_k(step) / CHUNK - run * (RUN_PITCH / CHUNK);
  next_a[load] = Chunk(0);
  if (exists) next_a[load] = source[corners[load].pixel * (IN_C / CHUNK) + a_column(load) + offset];
#else
  uint along = k - run * RUN_PITCH;
  uint wanted = exists ? first_bits(int(RUN_LENGTH - along)) : 0;
  if (RUN_TAPS > 1 && PAD_X > 0) {
    int in_row = int(xy.x * IN_C + along);
    wanted &= first_bits(int(IN_W * IN_C) - in_row) & ~first_bits(-in_row);
  }
  uint first = (corners[load].pixel + tap.pixel) * IN_C + group * GROUP_IN_C + along;
  GATHER(next_a[load], source, BATCH * IN_H * IN_W * IN_C, first, wanted)
#endif
}

void locate_a() { UNROLL_16(i, A_LOADS, locate_chunk(i)) }
void fetch_a(uint step) { UNROLL_16(i, A_LOADS, fetch_chunk(step, i)) }
Chunk chunk_of_a(uint load) { return join(next_a[load]); }

// `row` and `quad` count from the tile's corner.
Target target_at(uint row, uint quad) {
  return target_of(first_m + row, M % TILE_M == 0 || first_m + row < M, quad);
}
