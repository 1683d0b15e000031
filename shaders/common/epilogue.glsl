// What happens to a sum on its way to memory: bias, residual and clamp. Needs tensor.glsl.
//
// RESIDUAL  0 for none, 1 for one in its own buffer, and 2 for one that has been copied into the
//           result, for a device that binds only four buffers.

layout(constant_id = 31) const bool CLAMP_LOW = false;
layout(constant_id = 32) const bool CLAMP_HIGH = false;
layout(constant_id = 33) const float LOW = 0.0;
layout(constant_id = 34) const float HIGH = 0.0;

layout(binding = 2, std430) readonly restrict buffer Bias { Lane bias[]; };
layout(binding = 3, std430) readonly restrict buffer Residual { Stored residual[]; };
#if RESIDUAL == 2
#include "common/result.glsl"
#endif

// `index` counts Lanes.
Lane residual_at(uint index) {
#if RESIDUAL == 2
  return LOAD(result, index);
#elif RESIDUAL
  return LOAD(residual, index);
#else
  return Lane(0.0);
#endif
}

// A NaN stays one.
Lane finished(Lane sum, Lane its_bias, Lane its_residual) {
  sum += its_bias;
  if (RESIDUAL != 0) sum += its_residual;
  Lane clamped = sum;
  if (CLAMP_LOW) clamped = max(clamped, LOW);
  if (CLAMP_HIGH) clamped = min(clamped, HIGH);
  return CLAMP_LOW || CLAMP_HIGH ? mix(clamped, sum, isnan(sum)) : sum;
}

// `channel` counts Lanes too.
Lane epilogue(Lane sum, uint index, uint channel) {
  return finished(sum, bias[channel], residual_at(index));
}
