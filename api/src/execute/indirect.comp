#version 450
// Copies an indirect dispatch's counts, or zeros if one is over its limit. See indirect.hpp.

layout(binding = 0, std430) readonly buffer Given { uint given[]; };
layout(binding = 1, std430) buffer State {
  uint counts[3];
  // The rest describes the latest refusal. Nothing clears it, since a batch may run again before the
  // host has looked.
  uint refusals;
  uint refused_dispatch;
  uint refused_axis;
  uint refused_count;
};
layout(push_constant) uniform Check {
  uvec3 limits;
  uint first;  // The index of the counts in `given`.
  uint dispatch;
};

void main() {
  uvec3 wanted = uvec3(given[first], given[first + 1], given[first + 2]);
  bvec3 over = greaterThan(wanted, limits);
  if (any(over)) {
    uint axis = over.x ? 0 : over.y ? 1 : 2;
    refusals += 1;
    refused_dispatch = dispatch;
    refused_axis = axis;
    refused_count = wanted[axis];
    wanted = uvec3(0);
  }
  counts = uint[](wanted.x, wanted.y, wanted.z);
}
