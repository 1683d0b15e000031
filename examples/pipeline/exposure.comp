#version 450
// Finds the factor that brings the scene's mean stop to `key`.
#include "common.glsl"

layout(local_size_x = 1) in;
layout(binding = 0) readonly buffer Histogram { uint bins[BINS]; };
layout(binding = 1) writeonly buffer Exposure {
  float scale;
  uint pixels;
};
layout(push_constant) uniform Settings { float key; };

void main() {
  int stops = 0;
  uint total = 0u;
  for (int bin = 0; bin < BINS; ++bin) {
    stops += (bin + darkest_stop) * int(bins[bin]);
    total += bins[bin];
  }
  scale = key * exp2(-float(stops) / float(total));
  pixels = total;
}
