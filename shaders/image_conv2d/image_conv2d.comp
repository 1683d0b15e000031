#version 450
#extension GL_EXT_control_flow_attributes : require
// Convolution on rgba16f 3D images. Texel (x, y, image * layers + layer) holds channels 4 * layer
// to 4 * layer + 3. An invocation computes PIXELS texels of one row, which share each weight.
//
// Weights are [OUT_LAYERS][TAPS][IN_LAYERS] matrices from four input channels to four outputs.

#include "common/grid.glsl"
#include "common/tensor.glsl"
#include "common/window.glsl"
#include "common/epilogue.glsl"

layout(local_size_x = 64) in;
layout(constant_id = 0) const uint PIXELS = 4;

layout(binding = 0) uniform sampler3D source;
layout(binding = 1, std430) readonly restrict buffer Weights { vec4 weights[]; };
layout(binding = 4, rgba16f) writeonly restrict uniform image3D result;

const uint IN_LAYERS = (IN_C + 3) / 4;
const uint OUT_LAYERS = (OUT_C + 3) / 4;
const uint COLUMNS = (OUT_W + PIXELS - 1) / PIXELS;

// Whatever fills up the last layer must not reach a sum, even as a NaN.
vec4 without_filler(vec4 texel, uint layer, uint channels) {
  if (channels % 4 == 0) return texel;
  return mix(vec4(0.0), texel, lessThan(4 * layer + uvec4(0, 1, 2, 3), uvec4(channels)));
}

void main() {
  uint index = group_index() * gl_WorkGroupSize.x + gl_LocalInvocationIndex;
  uvec3 first = uvec3(index % COLUMNS, index / COLUMNS % OUT_H, index / (COLUMNS * OUT_H));
  if (first.z >= BATCH * OUT_LAYERS) return;
  uint out_layer = first.z % OUT_LAYERS;
  uint first_layer = first.z / OUT_LAYERS * IN_LAYERS;
  uvec2 corner = first.xy * uvec2(STRIDE_X, STRIDE_Y) - uvec2(PAD_X, PAD_Y);

  vec4 sums[PIXELS];
  [[unroll]] for (uint i = 0; i < PIXELS; ++i) sums[i] = vec4(0.0);
  for (uint tap = 0; tap < TAPS; ++tap) {
    uvec2 start = corner + tap_offset(tap).xy;
    for (uint layer = 0; layer < IN_LAYERS; ++layer) {
      uint at = ((out_layer * TAPS + tap) * IN_LAYERS + layer) * 4;
      mat4 weight = mat4(weights[at], weights[at + 1], weights[at + 2], weights[at + 3]);
      [[unroll]] for (uint i = 0; i < PIXELS; ++i) {
        uvec2 wanted = start + uvec2(i * COLUMNS * STRIDE_X, 0);
        uvec2 xy = min(wanted, uvec2(IN_W - 1, IN_H - 1));
        vec4 texel = texelFetch(source, ivec3(xy, first_layer + layer), 0);
        sums[i] += weight * without_filler(xy == wanted ? texel : vec4(0.0), layer, IN_C);
      }
    }
  }
  [[unroll]] for (uint i = 0; i < PIXELS; ++i) {
    uvec3 place = first + uvec3(i * COLUMNS, 0, 0);
    vec4 value = without_filler(epilogue(sums[i], 0, out_layer), out_layer, OUT_C);
    if (place.x < OUT_W) imageStore(result, ivec3(place), value);
  }
}
