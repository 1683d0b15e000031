#version 450
// Makes a lens flare for each highlight. It is dispatched indirectly.
#include "common.glsl"

struct Flare {
  vec2 centre;
  float radius;
  float opacity;
};

layout(local_size_x = list_group_size) in;
layout(binding = 0) readonly buffer Highlights {
  uint count;
  Highlight highlights[];
};
layout(binding = 1) writeonly buffer Flares { Flare flares[]; };
layout(push_constant) uniform Settings { vec2 size; };

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= count) return;
  float brightness = highlights[i].brightness;
  flares[i] = Flare((vec2(highlights[i].pixel) + 0.5) / size, sqrt(brightness), 1.0 - 1.0 / brightness);
}
