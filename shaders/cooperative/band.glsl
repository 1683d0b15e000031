// Loads A's tile as a band of the input, which all taps then share. Needs tiles.glsl.
//
// The padded input is laid out in lines of BAND_W pixels and images of BAND_H lines, where one
// line's right padding is the next one's left, and likewise for images. A's rows count in the same
// way, so a tap is the same distance from every row. Some rows are then no output, and are dropped.
// With a stride, the pixels go to one such plane for each remainder of their y and x.
//
// A step takes TILE_K channels of each of the PLANE_SIZE pixels that the tile reaches in a plane.
//
// THIN  There are at most four channels, and one chunk holds a pixel. Pixels then stay beside their
//       neighbours along x, and a row of a matrix runs over a whole line of the window.

layout(constant_id = 50) const uint BAND_W = 1;
layout(constant_id = 51) const uint BAND_H = 1;
layout(constant_id = 52) const uint PLANE_SIZE = 32;

#if THIN
const uint PLANES_X = 1;
const uint A_COLUMNS = 1;
#else
const uint PLANES_X = STRIDE_X;
const uint A_COLUMNS = TILE_K / CHUNK;
#endif
const uint PIXELS_A_ROW = STRIDE_X / PLANES_X;  // From one row of A to the next.
const uint LINE = BAND_W * PIXELS_A_ROW;
const uint PLANES = STRIDE_Y * PLANES_X;
const uint PASS = THREADS / (PLANES * A_COLUMNS);  // The pixels of each plane that one load covers.
const uint A_LOADS = (PLANE_SIZE + PASS - 1) / PASS;
const uint A_ROWS = PLANES * PLANE_SIZE;
const uint PADDING = ~0u;

uint a_column(uint load) { return gl_LocalInvocationIndex % A_COLUMNS; }
uint a_plane() { return gl_LocalInvocationIndex / A_COLUMNS % PLANES; }
uint a_pixel(uint load) { return gl_LocalInvocationIndex / (A_COLUMNS * PLANES) + load * PASS; }
uint a_row(uint load) { return a_plane() * PLANE_SIZE + a_pixel(load); }
bool has_a(uint load) { return (load + 1) * PASS <= PLANE_SIZE || a_pixel(load) < PLANE_SIZE; }

// Where a run's pixel lies in the band, for the tile's first row.
uint run_row(uint run) {
  uvec2 xy = tap_offset(run * RUN_TAPS).xy;
  uint plane = xy.y % STRIDE_Y * PLANES_X + xy.x % PLANES_X;
  return plane * PLANE_SIZE + xy.y / STRIDE_Y * LINE + xy.x / PLANES_X;
}

uint pixels[A_LOADS];
LoadedA next_a[A_LOADS];
shared uint outputs[TILE_M];  // Each row's output pixel.

// The x, y and image of a place in a plane.
uvec3 position(uint place, uint line) {
  return uvec3(place % line, place / line % BAND_H, place / line / BAND_H);
}

void locate_a() {
  const uvec3 MOVE = position(PASS, LINE);
  uvec3 at = position(first_m * PIXELS_A_ROW + a_pixel(0), LINE);
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
    uint x = at.x * PLANES_X + a_plane() % PLANES_X - PAD_X;
    uint y = at.y * STRIDE_Y + a_plane() / PLANES_X - PAD_Y;
    bool exists = has_a(i) && x < IN_W && y < IN_H && at.z < BATCH;
    pixels[i] = exists ? (at.z * IN_H + y) * IN_W + x : PADDING;

    // Carrying costs less than dividing.
    at += MOVE;
    if (at.x >= LINE) at += uvec3(-LINE, 1, 0);
    if (at.y >= BAND_H) at += uvec3(0, -BAND_H, 1);
  }
}

void fetch_a(uint step) {
  [[unroll]] for (uint i = 0; i < A_LOADS; ++i) {
#if A_CHUNKS
    uint offset = (group * GROUP_IN_C + first_k(step)) / CHUNK + a_column(i);
    next_a[i] = Chunk(0);
    if (pixels[i] != PADDING) next_a[i] = source[pixels[i] * (IN_C / CHUNK) + offset];
#else
    GATHER(next_a[i], source, BATCH * IN_H * IN_W * IN_C, pixels[i] * IN_C, first_bits(int(IN_C)))
#endif
  }
}

Chunk chunk_of_a(uint load) {
  return A_CHUNKS != 0 || pixels[load] != PADDING ? join(next_a[load]) : Chunk(0);
}

// Before the walk, whose barriers publish them.
void locate_outputs() {
  [[unroll]] for (uint i = 0; i < (TILE_M + THREADS - 1) / THREADS; ++i) {
    uint row = i * THREADS + gl_LocalInvocationIndex;
    uvec3 at = position(first_m + row, BAND_W);
    bool exists = at.x < OUT_W && at.y < OUT_H && at.z < BATCH;
    if (has_slot(i, TILE_M)) outputs[row] = exists ? (at.z * OUT_H + at.y) * OUT_W + at.x : PADDING;
  }
}

// `row` and `quad` count from the tile's corner.
Target target_at(uint row, uint quad) {
  return target_of(outputs[row], outputs[row] != PADDING, quad);
}
