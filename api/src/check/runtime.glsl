// The functions that instrumented shaders call. They are linked into the module as SPIR-V.
//
// Everything goes to one buffer of words, which starts as zeros:
//   a header | a record for each site | printed lines | the shadow of shared memory
// log.hpp describes the first three for the host.
buffer CrosskernLog { uint crosskern_log[]; };

const uint PRINT_CURSOR = 0u, DROPPED = 1u, REPORTS = 2u, STOP = 3u, ZERO = 4u, HEADER = 8u;
const uint RECORD = 12u, LINE_HEADER = 5u;

uvec3 crosskern_group;
uint crosskern_invocation;
bool crosskern_stopped;

void start(const uvec3 group, const uint invocation) {
  crosskern_group = group;
  crosskern_invocation = invocation;
  crosskern_stopped = false;
}

// Counts a finding. The first one at a site also fills its record.
void report(const uint site, const uvec3 index, const uvec3 bound) {
  const uint at = HEADER + site * RECORD;
  // After a loop is cut short, further findings would only be its echo.
  if (crosskern_stopped) return;
  if (atomicAdd(crosskern_log[at], 1u) != 0u) return;
  crosskern_log[at + 1u] = atomicAdd(crosskern_log[REPORTS], 1u) + 1u;
  crosskern_log[at + 2u] = crosskern_group.x;
  crosskern_log[at + 3u] = crosskern_group.y;
  crosskern_log[at + 4u] = crosskern_group.z;
  crosskern_log[at + 5u] = crosskern_invocation;
  crosskern_log[at + 6u] = index.x;
  crosskern_log[at + 7u] = index.y;
  crosskern_log[at + 8u] = index.z;
  crosskern_log[at + 9u] = bound.x;
  crosskern_log[at + 10u] = bound.y;
  crosskern_log[at + 11u] = bound.z;
}

// ---- Bounds, assertions and values

bool in_extent(const uint site, const uvec3 index, const uvec3 bound) {
  const bool inside = all(lessThan(index, bound));
  if (!inside) report(site, index, bound);
  return inside;
}

bool in_range(const uint site, const uint index, const uint bound) {
  const bool inside = index < bound;
  if (!inside) report(site, uvec3(index), uvec3(bound));
  return inside;
}

void require(const uint site, const uint holds) {
  if (holds == 0u) report(site, uvec3(0u), uvec3(0u));
}

// Bits, because a driver may assume that isnan() is false.
void require_finite(const uint site, const uint bits, const uint exponent, const uvec3 index) {
  if ((bits & exponent) == exponent) report(site, index, uvec3(bits, exponent, 0u));
}

// ---- Printing

uint crosskern_print_start;
uint crosskern_print_size;

void start_printing(const uint first, const uint size) {
  crosskern_print_start = first;
  crosskern_print_size = size;
}

// Returns where the line's values go, or 0 if there is no room.
uint begin_line(const uint site, const uint words) {
  const uint size = LINE_HEADER + words;
  uint at = atomicOr(crosskern_log[PRINT_CURSOR], 0u);  // Once full, it must not wrap around.
  if (at < crosskern_print_size) at = atomicAdd(crosskern_log[PRINT_CURSOR], size);
  if (at + size > crosskern_print_size) {
    atomicAdd(crosskern_log[DROPPED], 1u);
    return 0u;
  }
  at += crosskern_print_start;
  crosskern_log[at] = site + 1u;
  crosskern_log[at + 1u] = crosskern_group.x;
  crosskern_log[at + 2u] = crosskern_group.y;
  crosskern_log[at + 3u] = crosskern_group.z;
  crosskern_log[at + 4u] = crosskern_invocation;
  return at + LINE_HEADER;
}

void put_word(const uint line, const uint offset, const uint word) {
  if (line != 0u) crosskern_log[line + offset] = word;
}

// ---- Loops

uint crosskern_budget;
uint crosskern_iterations;
uint crosskern_barrier_iterations;
uint crosskern_last_repeated;
shared uint crosskern_group_stops;

void start_loops(const uint budget, const uint first_site) {
  crosskern_budget = budget;
  crosskern_iterations = crosskern_barrier_iterations = 0u;
  crosskern_last_repeated = first_site;
}

// Once one invocation has run away, the rest of the dispatch need not spend its budget too.
bool may_start() { return atomicOr(crosskern_log[STOP], 0u) == 0u; }

bool group_may_start() {
  if (crosskern_invocation == 0u) crosskern_group_stops = may_start() ? 0u : 1u;
  barrier();
  return crosskern_group_stops == 0u;
}

void run_away(const uint site) {
  report(site, uvec3(0u), uvec3(crosskern_budget));
  atomicOr(crosskern_log[STOP], 1u);
  crosskern_stopped = true;
}

// A stopped invocation leaves each loop at once, and so still reaches every barrier.
bool keep_looping(const uint site, const bool repeated) {
  if (repeated) {
    crosskern_last_repeated = site;
    if (++crosskern_iterations > crosskern_budget) run_away(site);
  }
  return !crosskern_stopped;
}

// A loop with a barrier must end for the whole group together, so these count on their own.
bool keep_looping_together(const uint site, const bool repeated) {
  if (repeated) {
    crosskern_last_repeated = site;
    if (++crosskern_barrier_iterations > crosskern_budget) run_away(site);
  }
  return crosskern_barrier_iterations <= crosskern_budget;
}

// A driver that has used up its own allowance runs every later loop only once. The site for that
// follows the loop's own.
void detect_cut() {
  uint value = 0u;
  for (uint left = crosskern_log[ZERO] + 2u; left != 0u; left >>= 1u) value = value * 3u + 1u;
  if (value != 4u) report(crosskern_last_repeated + 1u, uvec3(0u), uvec3(0u));
}

// ---- Races
//
// Each number in shared memory has a cell of four words: the highest and the lowest actor to write
// it, and the same for reads. A word is an epoch, an actor and an access, and each barrier starts
// a new epoch. So atomicMax keeps the latest epoch, and two actors from it if there were several.

const uint ACCESS_BITS = 11u, ACTOR_BITS = 11u, LAST_EPOCH = 1023u;
const uint EPOCH_SHIFT = ACCESS_BITS + ACTOR_BITS;
const uint ACTOR_MASK = ((1u << ACTOR_BITS) - 1u) << ACCESS_BITS;
const uint ATOMIC = 1u;                // In an access.
const uint READS = 1u, WRITES = 2u;    // In `how`.

uint crosskern_shadow;  // 0 in a group that has none.
uint crosskern_actor;
uint crosskern_epoch;

// Where not all groups fit, the first and the last ones get a shadow.
void start_shadow(const uint first, const uint cells, const uint slots, const uvec3 groups,
                  const uint actor) {
  const uint index = crosskern_group.x + groups.x * (crosskern_group.y + groups.y * crosskern_group.z);
  const uint total = groups.x * groups.y * groups.z;
  const uint skipped = total - min(total, slots);
  const uint slot = index < slots / 2u ? index : index - skipped;
  const bool fits = index < slots / 2u || index >= slots / 2u + skipped;
  // The index of a group in a larger grid would wrap around.
  const bool is_exact = float(groups.x) * float(groups.y) * float(groups.z) < 4e9;
  crosskern_shadow = fits && is_exact ? first + slot * cells * 4u : 0u;
  crosskern_actor = actor;
  crosskern_epoch = 1u;
}

void after_barrier(const uint cells, const uint invocations) {
  if (++crosskern_epoch <= LAST_EPOCH) return;
  // Out of epochs: move every cell into epoch 0, and remember only whether it was written.
  for (uint i = crosskern_invocation; crosskern_shadow != 0u && i < cells * 4u; i += invocations) {
    atomicMin(crosskern_log[crosskern_shadow + i], 1u);
  }
  memoryBarrierBuffer();
  barrier();
  crosskern_epoch = 1u;
}

uint rival(const uint mine, const uint found, const uint theirs) {
  const uint difference = mine ^ theirs;
  const bool races = difference >> EPOCH_SHIFT == 0u && (difference & ACTOR_MASK) != 0u &&
                     (mine & theirs & ATOMIC) == 0u;
  return races ? theirs : found;
}

// `site` is the one for a race, and the next is the one for an unwritten cell.
void touch_cell(const uint site, const uint access, const uint how, const uint cell) {
  if (crosskern_shadow == 0u) return;
  const uint at = crosskern_shadow + cell * 4u;
  const uint mine = crosskern_epoch << EPOCH_SHIFT | crosskern_actor << ACCESS_BITS | access;
  const bool writes = (how & WRITES) != 0u;
  // Each side first leaves its mark and then looks, so at least one sees the other.
  uint other = 0u;
  if (!writes) {
    atomicMax(crosskern_log[at + 2u], mine);
    atomicMax(crosskern_log[at + 3u], mine ^ ACTOR_MASK);
  }
  const uint writer = atomicMax(crosskern_log[at], writes ? mine : 0u);
  other = rival(mine, other, writer);
  other = rival(mine, other, atomicMax(crosskern_log[at + 1u], writes ? mine ^ ACTOR_MASK : 0u) ^ ACTOR_MASK);
  if (writes) {
    other = rival(mine, other, atomicMax(crosskern_log[at + 2u], 0u));
    other = rival(mine, other, atomicMax(crosskern_log[at + 3u], 0u) ^ ACTOR_MASK);
  }
  if (other != 0u || (writer == 0u && (how & READS) != 0u)) {
    report(other != 0u ? site : site + 1u, uvec3(cell),
           uvec3(other & ((1u << ACCESS_BITS) - 1u), (other & ACTOR_MASK) >> ACCESS_BITS, 0u));
  }
}

void touch_cells(const uint site, const uint access, const uint how, const uint first, const uint count) {
  for (uint i = 0u; i < count; ++i) touch_cell(site, access, how, first + i);
}

// Keeps every function in the module.
void main() {
  start(uvec3(0u), 0u);
  in_extent(0u, uvec3(0u), uvec3(0u));
  in_range(0u, 0u, 0u);
  require(0u, 0u);
  require_finite(0u, 0u, 0u, uvec3(0u));
  start_printing(0u, 0u);
  put_word(begin_line(0u, 0u), 0u, 0u);
  start_loops(0u, 0u);
  group_may_start();
  keep_looping(0u, false);
  keep_looping_together(0u, false);
  detect_cut();
  start_shadow(0u, 0u, 0u, uvec3(0u), 0u);
  after_barrier(0u, 0u);
  touch_cells(0u, 0u, 0u, 0u, 0u);
}
