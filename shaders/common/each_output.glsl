// The main() of a kernel whose invocations each write one Stored of the output on their own.
// The shader defines `Lane compute(uint pixel, uint channel)` first, with `channel` in Lanes.

#include "common/grid.glsl"
#include "common/result.glsl"

layout(local_size_x = 128) in;

const uint OUT_LANES = OUT_PIXELS * (OUT_C / LANE);

Lane compute_at(uint index) { return compute(index / (OUT_C / LANE), index % (OUT_C / LANE)); }

void main() {
  uint index = group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
#if VECTOR
  if (index < OUT_LANES) result[index] = narrow(compute_at(index));
#elif HALF
  if (index >= (OUT_LANES + 1) / 2) return;
  float second = 2 * index + 1 < OUT_LANES ? compute_at(2 * index + 1) : 0.0;
  result[index] = pack_pair(vec2(compute_at(2 * index), second));
#else
  if (index < OUT_LANES) result[index] = compute_at(index);
#endif
}
