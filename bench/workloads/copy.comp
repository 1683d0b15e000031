#version 450
// The bandwidth ceiling: one 16-byte load and store an invocation.

layout(local_size_x_id = 0) in;
layout(binding = 0, std430) readonly restrict buffer Source { vec4 source[]; };
layout(binding = 1, std430) writeonly restrict buffer Result { vec4 result[]; };

void main() {
  uint row_length = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  uint index = gl_GlobalInvocationID.y * row_length + gl_GlobalInvocationID.x;
  result[index] = source[index];
}
