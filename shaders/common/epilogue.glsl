// What happens to a sum on its way to memory: bias, residual and clamp. Needs tensor.glsl.

layout(constant_id = 30) const bool ADD_RESIDUAL = false;
layout(constant_id = 31) const bool CLAMP_LOW = false;
layout(constant_id = 32) const bool CLAMP_HIGH = false;
layout(constant_id = 33) const float LOW = 0.0;
layout(constant_id = 34) const float HIGH = 0.0;

layout(binding = 2, std430) readonly restrict buffer Bias { Lane bias[]; };
layout(binding = 3, std430) readonly restrict buffer Residual { Stored residual[]; };

// `index` and `channel` count Lanes. A NaN stays one.
Lane epilogue(Lane sum, uint index, uint channel) {
  sum += bias[channel];
  if (ADD_RESIDUAL) sum += LOAD(residual, index);
  Lane clamped = sum;
  if (CLAMP_LOW) clamped = max(clamped, LOW);
  if (CLAMP_HIGH) clamped = min(clamped, HIGH);
  return CLAMP_LOW || CLAMP_HIGH ? mix(clamped, sum, isnan(sum)) : sum;
}
