// Takes the sums from the subgroups' matrices to memory. They pass through shared memory in strips
// of one matrix's height. The subgroups that share a block, one from each slice, are a team, and
// share out the quads of its strips in passes. An invocation stays in one column.

const uint TEAM_LINES = SLICES * LANES / STRIP_QUADS;
const uint PASSES = (MATRIX_M + TEAM_LINES - 1) / TEAM_LINES;

// A small tile loads what its epilogue needs before its first step, and so waits only once.
const bool IS_SMALL = DOWN * PASSES <= 4;
const bool EARLY_RESIDUALS = IS_SMALL && BAND == 0;
vec4 column_bias, residuals[EARLY_RESIDUALS ? DOWN * PASSES : 1];

uint team_index() { return slice * LANES + gl_SubgroupInvocationID; }
uint strip_quad() { return team_index() % STRIP_QUADS; }
uint wanted_line(uint pass) { return team_index() / STRIP_QUADS + pass * TEAM_LINES; }
bool has_line(uint pass) { return MATRIX_M % TEAM_LINES == 0 || wanted_line(pass) < MATRIX_M; }
uint strip_line(uint pass) { return has_line(pass) ? wanted_line(pass) : 0; }

Target target_in(uint strip, uint pass) {
  Target to = target_at(row * PART_M + strip * MATRIX_M + strip_line(pass),
                        column * STRIP_QUADS + strip_quad());
  to.exists = to.exists && has_line(pass);
  return to;
}

void fetch_column() {
  uint quad = first_n / 4 + column * STRIP_QUADS + strip_quad();
  column_bias = bias_of(quad);
#if !HALF
  fetch_facts(quad);
#endif
}

void fetch_early() {
  if (IS_SMALL) fetch_column();
  if (!EARLY_RESIDUALS) return;
  [[unroll]] for (uint i = 0; i < residuals.length(); ++i) {
    residuals[i] = residual_of(target_in(i / PASSES, i % PASSES));
  }
}

void fetch_late() {
  if (!IS_SMALL) fetch_column();
}

void wait_for_team() {
  if (SLICES > 1) {
    barrier();
  } else {
    subgroupBarrier();
  }
}

vec4 strip_sum(uint pass) {
  uint first = (row * COLUMNS + column) * STRIP_SIZE +
               strip_line(pass) * STRIP_PITCH + strip_quad() * QUAD_CELLS;
  vec4 sum;
  [[unroll]] for (uint s = 0; s < SLICES; ++s) {
    uint place = first + s * ROWS * COLUMNS * STRIP_SIZE;
#if CHUNK == 8
    vec4 part = uintBitsToFloat(tiles[place]);
#else
    vec4 part = uintBitsToFloat(uvec4(tiles[place], tiles[place + 1]));
#endif
    sum = s == 0 ? part : sum + part;
  }
  return sum;
}

// NVIDIA's compiler may leave the loop over the strips rolled, whatever it is told. A variable
// index would then keep the sums in memory for the whole walk, which is ten times slower.
void store_strip(uint strip) {
  [[unroll]] for (uint i = 0; i < sums.length(); ++i) {
    uint place = gl_SubgroupID * STRIP_SIZE + i % ACROSS * (MATRIX_N / 4 * QUAD_CELLS);
    if (i / ACROSS == strip) coopMatStore(sums[i], tiles, place, STRIP_PITCH, ROW_MAJOR);
  }
}

void emit_strip(uint strip) {
  vec4 added[PASSES];
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    uint early = EARLY_RESIDUALS ? strip * PASSES + pass : 0;
    added[pass] = EARLY_RESIDUALS ? residuals[early] : residual_of(target_in(strip, pass));
  }
  store_strip(strip);
  wait_for_team();
  vec4 found[PASSES];
  Target targets[PASSES];
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
    found[pass] = strip_sum(pass);
    targets[pass] = target_in(strip, pass);
  }
  // Waiting here also keeps a compiler from putting each read off until its write.
  if (strip + 1 < DOWN || (SLICES == 1 && PASSES > 1)) wait_for_team();
  [[unroll]] for (uint pass = 0; pass < PASSES; ++pass) {
#if !HALF
    found[pass] = judged(found[pass], strip * PASSES + pass);
#endif
    emit(targets[pass], found[pass], column_bias, added[pass]);
  }
}

void emit_sums() {
  [[unroll]] for (uint strip = 0; strip < DOWN; ++strip) emit_strip(strip);
}

#if !HALF
void settle_doubts() {
  if (!has_doubts()) return;
  [[dont_unroll]] for (uint index = 0; index < DOWN * PASSES; ++index) {
    if (!is_in_doubt(index)) continue;
    Target to = target_in(index / PASSES, index % PASSES);
    if (to.exists) settle(to, index);
  }
}
#endif
