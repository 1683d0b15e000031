#version 450
layout(location = 0) in vec4 particle;  // Its position and its velocity.
layout(location = 0) out vec3 colour;

void main() {
  gl_Position = vec4(particle.xy, 0, 1);
  gl_PointSize = 1;
  colour = vec3(1, 0.5 + 0.5 * normalize(particle.zw));
}
