// Keeps a product of scaled f32 numbers within its bound on any data. See scaling.glsl.
//
// A tile first tries one scale that suits most data, and measures its inputs on the way. If they
// turn out not to fit, it starts again with a scale that does.
//
// A number that is still too large, or is not finite, leaves a sum that is not finite. One that is
// too small loses a known amount at most, which is harmless beside terms of some size. The sum
// itself nearly always shows that its terms have that size. An output for which it does not is in
// doubt, and its terms are added up in f32 until they have that size, or to the end.

layout(binding = 5, std430) readonly restrict buffer Columns { Column columns[]; };
layout(binding = 6, std430) readonly restrict buffer Plain { float plain[]; };

const int FIRST_EXPONENT = 8;
const uint INFINITE = 0x7f800000u;

// A Range, in 16 bytes. Less could move the tiles off the alignment that matrices need.
shared uvec4 tile_range;
Range inputs = EMPTY;  // This invocation's, and after the walk the whole tile's.
int exponent = FIRST_EXPONENT;

void start_measuring() {
  if (gl_LocalInvocationIndex == 0) tile_range = uvec4(EMPTY.largest, EMPTY.least, 0, 0);
}

vec4 scaled(vec4 values) {
  [[unroll]] for (uint e = 0; e < 4; ++e) include(inputs, values[e]);
  return values * power_of_two(exponent);
}

// The whole group calls this after its first walk. True if it must walk again.
bool changes_scale() {
  atomicMax(tile_range.x, inputs.largest);
  atomicMin(tile_range.y, inputs.least);
  barrier();
  inputs = Range(tile_range.x, tile_range.y);
  int best = exponent_for(inputs);
  bool too_large = inputs.largest >= floatBitsToUint(65520.0 * power_of_two(-exponent));
  bool too_small = best > exponent + 12 && loses_bits(inputs, exponent);
  if (inputs.largest >= INFINITE || !(too_large || too_small)) return false;
  exponent = best;
  return true;
}

// Of the invocation's four columns.
Column facts[4];
vec4 factors[2];  // These undo both scales. One factor could leave f32's range.
vec4 needed;      // The size of terms beside which the losses are harmless.

void fetch_facts(uint quad) {
  [[unroll]] for (uint e = 0; e < 4; ++e) facts[e] = columns[group * N + min(4 * quad + e, N - 1)];
}

void prepare_judging() {
  float largest = uintBitsToFloat(min(inputs.largest, INFINITE - 1));
  [[unroll]] for (uint e = 0; e < 4; ++e) {
    int undo = -exponent - facts[e].exponent;
    factors[0][e] = power_of_two(undo >> 1);
    factors[1][e] = power_of_two(undo - (undo >> 1));
    float for_inputs = facts[e].total * (WEIGHT_OF_A_LOSS * power_of_two(-exponent));
    needed[e] = facts[e].lost * largest + (loses_bits(inputs, exponent) ? for_inputs : 0.0);
  }
}

// The invocation's quads that are in doubt, with a bit for each index modulo 32.
uint small_sums = 0, spoilt_sums = 0;

// Takes a quad's scaled sums, which are far from overflowing, and gives the true ones.
vec4 judged(vec4 sum, uint index) {
  uint total = floatBitsToUint(sum.x + sum.y + sum.z + sum.w);
  if ((total & INFINITE) == INFINITE) spoilt_sums |= 1u << index % 32;
  precise vec4 value = sum * factors[0] * factors[1];
  if (any(lessThan(abs(value), needed))) small_sums |= 1u << index % 32;
  return value;
}

bool has_doubts() { return (small_sums | spoilt_sums) != 0; }
bool is_in_doubt(uint index) { return ((small_sums | spoilt_sums) >> index % 32 & 1) != 0; }

float input_at(uint index) {
#if A_CHUNKS
  return source[index / 4][index % 4];
#else
  return source[index];
#endif
}

// Writes a quad again, unless its sums were finite and its terms turn out large enough.
void settle(Target to, uint index) {
  const uint AT_ONCE = 4;
  const uint SPLIT_K = STEPS * TILE_K;  // Of each of STEP_RUNS runs.
  bool may_stand = (spoilt_sums >> index % 32 & 1) == 0;
  Place corner = window_corner(to.pixel);
  uvec4 channels = group * N + min(4 * to.quad + uvec4(0, 1, 2, 3), N - 1);
  vec4 its_bias = bias_of(to.quad);
  vec4 its_residual = residual_of(to);
  vec4 sum = vec4(0.0);
  vec4 size = abs(its_bias) + abs(its_residual);
  [[dont_unroll]] for (uint done = 0; done < STEP_RUNS * SPLIT_K; done += AT_ONCE) {
    if (may_stand && all(greaterThanEqual(size, needed))) return;
    [[unroll]] for (uint i = 0; i < AT_ONCE; ++i) {
      uint term = term_of(done / SPLIT_K * RUN_PITCH + first_k(0) + done % SPLIT_K + i);
      Place tap = tap_offset(term / GROUP_IN_C);
      bool exists = term < TERMS && inside(corner.xy + tap.xy);
      uint from = (corner.pixel + tap.pixel) * IN_C + group * GROUP_IN_C + term % GROUP_IN_C;
      float value = input_at(exists ? from : 0);
      uvec4 at = (exists ? term : 0) * OUT_C + channels;
      vec4 product = value * vec4(plain[at.x], plain[at.y], plain[at.z], plain[at.w]);
      sum += exists ? product : vec4(0.0);
      size += exists ? abs(product) : vec4(0.0);
    }
  }
  emit(to, sum, its_bias, its_residual);
}
