// The order of a product's terms. Needs window.glsl.
//
// A window is made of runs of numbers that are neighbours in memory: RUN_TAPS taps each. k counts
// as if zeros filled each tap up to TAP_PITCH numbers and each run up to RUN_PITCH, so that a chunk
// needs only one address.

layout(constant_id = 27) const uint TAP_PITCH = 8;
layout(constant_id = 28) const uint RUN_PITCH = 8;
layout(constant_id = 29) const uint RUN_TAPS = 1;  // 1 or WINDOW_W.

const uint RUNS = TAPS / RUN_TAPS;
const uint RUN_LENGTH = RUN_TAPS * TAP_PITCH;
const uint K = RUNS * RUN_PITCH;
const uint TERMS = TAPS * GROUP_IN_C;

uint run_of(uint k) { return RUNS == 1 ? 0 : k / RUN_PITCH; }

// The row of the weights, [TAPS][GROUP_IN_C], that k stands for. TERMS or more for a filler.
uint term_of(uint k) {
  uint along = k - run_of(k) * RUN_PITCH;
  bool is_filler = along >= RUN_LENGTH || along % TAP_PITCH >= GROUP_IN_C;
  uint fillers = along / TAP_PITCH * (TAP_PITCH - GROUP_IN_C);
  uint term = run_of(k) * RUN_TAPS * GROUP_IN_C + along - fillers;
  return K == TERMS ? k : is_filler ? TERMS : term;
}
