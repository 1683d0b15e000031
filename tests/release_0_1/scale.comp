#version 450
struct Light {
  vec3 colour;
};
layout(constant_id = 0) const float GAIN = 1.0;
layout(binding = 0) buffer Data { float data[]; };
layout(binding = 1) uniform Scene { Light lights[4]; };

void main() { data[gl_WorkGroupID.x] += GAIN * FACTOR * lights[2].colour.r; }
