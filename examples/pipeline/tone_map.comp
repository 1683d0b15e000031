#version 450
// Exposes the scene, and compresses it into the range of a display with Reinhard's curve.

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, rgba32f) readonly uniform image2D scene;
layout(binding = 1) readonly buffer Exposure {
  float scale;
  uint pixels;
};
layout(binding = 2, rgba8) writeonly uniform image2D display;

void main() {
  ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
  if (any(greaterThanEqual(pixel, imageSize(scene)))) return;
  vec3 exposed = scale * imageLoad(scene, pixel).rgb;
  imageStore(display, pixel, vec4(exposed / (1.0 + exposed), 1.0));
}
