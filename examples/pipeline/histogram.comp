#version 450
// Counts the pixels in each stop of brightness.
#include "common.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) readonly uniform image2D scene;
layout(binding = 1) buffer Histogram { uint bins[BINS]; };

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, imageSize(scene)))) return;
  // The exponent is exact, where log2() would put a pixel in different bins on different GPUs.
  int stop = int(floatBitsToUint(peak(imageLoad(scene, pixel).rgb)) >> 23) - 127;
  atomicAdd(bins[clamp(stop - darkest_stop, 0, BINS - 1)], 1u);
}
