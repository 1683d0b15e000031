// The functions that instrumented shaders call. They are linked into the module as SPIR-V.
//
// Everything goes to one buffer of words, which starts as zeros:
//   a header | a record for each site | printed lines | the shadow of shared memory
// log.hpp describes the first three for the host.
buffer CrosskernLog { uint crosskern_log[]; };

const uint PRINT_CURSOR = 0u, DROPPED = 1u, REPORTS = 2u, STOP = 3u, ZERO = 4u, ALIVE = 5u, HEADER = 8u;
const uint RECORD = 12u, LINE_HEADER = 5u;

uvec3 crosskern_group;
uint crosskern_invocation;
bool crosskern_stopped;

void start(const uvec3 group, const uint invocation) {
  crosskern_group = group;
  crosskern_invocation = invocation;
  crosskern_stopped = false;
}

struct Pending {
  uint count;
  uvec3 index;
  uvec3 bound;
};

// Counts findings. The first ones at a site also fill its record.
void publish(const uint site, const Pending pending) {
  if (pending.count == 0u) return;
  const uint at = HEADER + site * RECORD;
  const uvec3 index = pending.index, bound = pending.bound;
  if (atomicAdd(crosskern_log[at], pending.count) != 0u) return;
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

// After a loop is stopped, further findings would only be its echo.
void report(const uint site, const uvec3 index, const uvec3 bound) {
  publish(site, Pending(crosskern_stopped ? 0u : 1u, index, bound));
}

// Drivers inline every call, many times over in unrolled loops, and memory accesses are slow to
// compile. So frequent checks keep their findings in a variable until the invocation ends.
Pending note(const Pending pending, const bool fails, const uvec3 index, const uvec3 bound) {
  const uint counts = uint(fails) & uint(!crosskern_stopped);
  const bvec3 first = bvec3(counts > pending.count);
  return Pending(pending.count + counts, mix(pending.index, index, first), mix(pending.bound, bound, first));
}

// At the end, each site that has findings gets one turn of a loop, in which it is picked and published.
uint crosskern_picked_site;
Pending crosskern_picked;

uint count_site(const uint turns, const Pending pending) { return turns + min(pending.count, 1u); }

void clear_picked() {
  crosskern_picked_site = 0u;
  crosskern_picked = Pending(0u, uvec3(0u), uvec3(0u));
}

// With masks, since LLVM's time grows with the square of a chain of selections.
void pick(const uint turn, const uint own_turn, const uint site, const Pending pending) {
  const uint mask = (min(turn ^ own_turn, 1u) - 1u) & (0u - min(pending.count, 1u));
  crosskern_picked_site |= site & mask;
  crosskern_picked.count |= pending.count & mask;
  crosskern_picked.index |= pending.index & mask;
  crosskern_picked.bound |= pending.bound & mask;
}

void publish_picked() { publish(crosskern_picked_site, crosskern_picked); }

// ---- Assertions and values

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
// A smaller variable could move the shader's own off the 16 bytes that cooperative matrices need.
shared uvec4 crosskern_group_stops;

void start_loops(const uint budget, const uint first_site) {
  crosskern_budget = min(budget, 0xffff0000u);  // The counts must be able to pass it.
  crosskern_iterations = crosskern_barrier_iterations = 0u;
  crosskern_last_repeated = first_site;
}

// A driver that caps loops also runs them in the spare lanes of a small group. Those read only
// zeros, and could use up its allowance while they wait for another value.
void stop_spare_lanes() {
  atomicOr(crosskern_log[ALIVE], 1u);
  if (atomicOr(crosskern_log[ALIVE], 0u) != 0u) return;
  crosskern_stopped = true;
  crosskern_barrier_iterations = crosskern_budget + 1u;
}

// Once one invocation has run away, the rest of the dispatch need not spend its budget too.
bool may_start() { return atomicOr(crosskern_log[STOP], 0u) == 0u; }

bool group_may_start() {
  if (crosskern_invocation == 0u) crosskern_group_stops = uvec4(may_start() ? 0u : 1u);
  barrier();
  return crosskern_group_stops == uvec4(0u);
}

void run_away(const uint site) {
  report(site, uvec3(0u), uvec3(crosskern_budget));
  atomicOr(crosskern_log[STOP], 1u);
  crosskern_stopped = true;
}

// A stopped invocation leaves each loop at once, and so still reaches every barrier. `trips` counts
// this loop's finished iterations. Even a loop that the driver cuts can finish one.
bool keep_looping(const uint site, const uint trips) {
  if (trips > 1u) crosskern_last_repeated = site;
  if (trips > 0u && ++crosskern_iterations > crosskern_budget) run_away(site);
  return !crosskern_stopped;
}

// A loop with a barrier must end for the whole group together, so these count on their own.
bool keep_looping_together(const uint site, const uint trips) {
  if (trips > 1u) crosskern_last_repeated = site;
  if (trips > 0u && ++crosskern_barrier_iterations > crosskern_budget) run_away(site);
  return crosskern_barrier_iterations <= crosskern_budget;
}

// A driver that has used up its own allowance runs every later loop only once. The site for that
// follows the loop's own.
void detect_cut() {
  uint value = 0u;
  for (uint left = crosskern_log[ZERO] + 2u; left != 0u; left >>= 1u) value = value * 3u + 1u;
  // Not report(): after a loop with no exit of its own, the compiler takes `stopped` for true.
  publish(crosskern_last_repeated + 1u, Pending(uint(value != 4u), uvec3(0u), uvec3(0u)));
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
const uint UNWRITTEN = 1u;
// In `how`. A struct may be copied with its padding, so only one that is wholly unwritten counts.
const uint READS = 1u, WRITES = 2u, COPIES = 4u;

uint crosskern_shadow;  // 0 in a group that has none.
uint crosskern_actor;
uint crosskern_epoch;
// Keeps touch_cells() a loop. Unrolled, it takes software drivers minutes to compile.
uint crosskern_hidden_zero;

// Where not all groups fit, the first and the last ones get a shadow.
void start_shadow(const uint first, const uint cells, const uint slots, const uvec3 groups,
                  const uint actor, const uint hide_zero) {
  const uint index = crosskern_group.x + groups.x * (crosskern_group.y + groups.y * crosskern_group.z);
  const uint total = groups.x * groups.y * groups.z;
  const uint skipped = total - min(total, slots);
  const uint slot = index < slots / 2u ? index : index - skipped;
  const bool fits = index < slots / 2u || index >= slots / 2u + skipped;
  // The index of a group in a larger grid would wrap around.
  const bool is_exact = float(groups.x) * float(groups.y) * float(groups.z) < 4e9;
  crosskern_shadow = fits && is_exact ? first + slot * cells * 4u : 0u;
  crosskern_actor = actor;
  crosskern_hidden_zero = crosskern_log[ZERO] * hide_zero;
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

bool races(const uint mine, const uint theirs) {
  const uint difference = mine ^ theirs;
  return all(bvec3(difference >> EPOCH_SHIFT == 0u, (difference & ACTOR_MASK) != 0u,
                   (mine & theirs & ATOMIC) == 0u));
}

// Returns a cell, and then 0 if all is well, UNWRITTEN, or the word of the access that it races.
uvec2 touch_cells(const uint access, const uint how, const uint first, const uint count) {
  uvec2 fault = uvec2(0u);
  if (crosskern_shadow == 0u) return fault;
  const uint mine = crosskern_epoch << EPOCH_SHIFT | crosskern_actor << ACCESS_BITS | access;
  const bool writes = (how & WRITES) != 0u;
  uint written = 0u;
  // Each side first leaves its marks and then looks, so at least one sees the other.
  for (uint i = 0u; i < count * 4u + crosskern_hidden_zero; ++i) {
    const uint cell = first + i / 4u;
    const uint word = (i + (writes ? 0u : 2u)) % 4u;
    const uint flip = (word & 1u) * ACTOR_MASK;
    const uint seen = atomicMax(crosskern_log[crosskern_shadow + cell * 4u + word],
                                uint(i % 4u < 2u) * (mine ^ flip));
    const uint unwritten = uint((word | seen) == 0u) * (how & READS) * UNWRITTEN;
    const uint rival = uint(races(mine, seen ^ flip)) * uint(writes || word < 2u) * (seen ^ flip);
    written |= uint(word == 0u) * seen;
    const uint found = max(unwritten, rival);
    fault = mix(fault, uvec2(cell, found), bvec2(found > fault.y));
  }
  return all(bvec3(fault.y == UNWRITTEN, (how & COPIES) != 0u, written != 0u)) ? uvec2(0u) : fault;
}

Pending note_race(const Pending pending, const uvec2 fault) {
  const uvec3 other = uvec3(fault.y & ((1u << ACCESS_BITS) - 1u), (fault.y & ACTOR_MASK) >> ACCESS_BITS, 0u);
  return note(pending, fault.y > UNWRITTEN, uvec3(fault.x, 0u, 0u), other);
}

Pending note_unwritten(const Pending pending, const uvec2 fault) {
  return note(pending, fault.y == UNWRITTEN, uvec3(fault.x, 0u, 0u), uvec3(0u));
}

// Keeps every function in the module.
void main() {
  start(uvec3(0u), 0u);
  clear_picked();
  pick(count_site(0u, crosskern_picked), 0u, 0u, crosskern_picked);
  publish_picked();
  require(0u, 0u);
  require_finite(0u, 0u, 0u, uvec3(0u));
  start_printing(0u, 0u);
  put_word(begin_line(0u, 0u), 0u, 0u);
  start_loops(0u, 0u);
  stop_spare_lanes();
  group_may_start();
  keep_looping(0u, 0u);
  keep_looping_together(0u, 0u);
  detect_cut();
  start_shadow(0u, 0u, 0u, uvec3(0u), 0u, 0u);
  after_barrier(0u, 0u);
  note_race(note_unwritten(Pending(0u, uvec3(0u), uvec3(0u)), uvec2(0u)), touch_cells(0u, 0u, 0u, 0u));
}
