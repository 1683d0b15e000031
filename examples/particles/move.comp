#version 450
// Each particle hangs on a spring from a point that moves.
layout(local_size_x = 64) in;

struct Particle {
  vec2 position;
  vec2 velocity;
};
layout(binding = 0) readonly buffer Before { Particle before[]; };
layout(binding = 1) writeonly buffer After { Particle after[]; };
layout(push_constant) uniform Frame {
  vec2 anchor;
  float seconds;
};

void main() {
  uint i = gl_GlobalInvocationID.x;
  if (i >= after.length()) return;
  Particle particle = before[i];
  float stiffness = 1.0 + float(i) / float(after.length());
  particle.velocity += seconds * stiffness * (anchor - particle.position);
  particle.position += seconds * particle.velocity;
  after[i] = particle;
}
