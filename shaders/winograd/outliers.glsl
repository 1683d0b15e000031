// Winograd mixes all of a patch's inputs, and relies on those outside an output's window to cancel.
// A NaN or an infinity does not cancel, and a huge number leaves its rounding error. So input.comp
// measures each patch, and marks one that holds an outlier with a NaN. The product spreads that to
// every output channel, and output.comp computes a patch directly if its sums are not finite.
//
// A pixel's size is its largest channel, with each channel scaled by its largest filter. Every
// window holds one of the patch's four middle pixels, and for UNIT 2 all four. A patch has an
// outlier if its largest pixel is too far above what each window is thus known to hold.
//
// A patch's channels are divided among SEGMENTS work groups, with SEGMENT invocations in each. Each
// judges its own channels, so the one that holds the outlier finds it.

layout(constant_id = 6) const uint SEGMENT = 128;  // A power of two, from RUN to the group's size.
layout(constant_id = 7) const uint SEGMENTS = 1;

#if UNIT == 2
#define Middles float
float sizes_held(vec4 middles) { return max(max(middles.x, middles.y), max(middles.z, middles.w)); }
float least_of(float middles) { return middles; }
const float LARGEST_RATIO = 128.0;
#else
#define Middles vec4
vec4 sizes_held(vec4 middles) { return middles; }
float least_of(vec4 middles) { return min(min(middles.x, middles.y), min(middles.z, middles.w)); }
const float LARGEST_RATIO = 32.0;
#endif

const uint RUN = 8;
shared float largest_of[GROUP_SIZE];
shared Middles middles_of[GROUP_SIZE];

// The whole group calls this with its channels' sizes, which are reduced in two rounds: to RUN
// invocations of each segment, and then to the first. Only that one can get true.
bool has_outlier(float largest, Middles middles) {
  uint local = gl_LocalInvocationIndex;
  largest_of[local] = largest;
  middles_of[local] = middles;
  barrier();
  if (local % SEGMENT < RUN) {
    [[unroll]] for (uint i = RUN; i < SEGMENT; i += RUN) {
      largest = max(largest, largest_of[local + i]);
      middles = max(middles, middles_of[local + i]);
    }
    largest_of[local] = largest;
    middles_of[local] = middles;
  }
  barrier();
  if (local % SEGMENT != 0) return false;
  [[unroll]] for (uint i = 1; i < RUN; ++i) {
    largest = max(largest, largest_of[local + i]);
    middles = max(middles, middles_of[local + i]);
  }
  return largest > LARGEST_RATIO * least_of(middles);
}
