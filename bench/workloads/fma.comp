#version 450
#extension GL_EXT_control_flow_attributes : require
// The arithmetic ceiling: 16 independent chains of 16 * rounds multiply-adds an invocation.

layout(local_size_x = 128) in;
layout(binding = 0, std430) writeonly restrict buffer Result { float result[]; };
layout(push_constant) uniform Parameters {
  float scale;
  uint rounds;
};

void main() {
  vec4 chains[4];
  [[unroll]] for (uint i = 0; i < 4; ++i) {
    chains[i] = vec4(gl_LocalInvocationIndex + 4 * i + uvec4(0, 1, 2, 3));
  }
  for (uint done = 0; done < rounds; ++done) {
    // OpenGL drivers get no hints, so each loop is short enough for them to unroll unasked.
    [[unroll]] for (uint step = 0; step < 16; ++step) {
      [[unroll]] for (uint i = 0; i < 4; ++i) chains[i] = fma(chains[i], vec4(scale), vec4(0.25));
    }
  }
  result[gl_GlobalInvocationID.x] = dot(chains[0] + chains[1] + chains[2] + chains[3], vec4(1.0));
}
