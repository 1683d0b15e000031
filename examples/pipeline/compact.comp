#version 450
// Lists the highlights, in whatever order the atomics give, and sizes the pass that follows.
#include "common.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) readonly uniform image2D scene;
layout(binding = 1) readonly buffer Exposure {
  float scale;
  uint pixels;
};
layout(binding = 2) buffer Highlights {
  uint count;
  Highlight highlights[];
};
layout(binding = 3) buffer Grid { uint groups[3]; };

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, imageSize(scene)))) return;
  float brightness = scale * peak(imageLoad(scene, pixel).rgb);
  if (brightness <= 1.0) return;
  uint slot = atomicAdd(count, 1u);
  highlights[slot] = Highlight(uvec2(pixel), brightness);
  atomicMax(groups[0], slot / list_group_size + 1u);
}
