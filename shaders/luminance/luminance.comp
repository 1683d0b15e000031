#version 450
#extension GL_EXT_control_flow_attributes : require
// The sum of luminance in each 8 x 8 tile of an image. Pixels past the edge add nothing.
//
// SHARED  Eight invocations take a column of a tile each, so that neighbours fetch neighbouring
//         texels, and add up through shared memory. Otherwise one invocation takes a whole tile.

const uint TILE = 8;
const vec3 WEIGHTS = vec3(0.298912, 0.586611, 0.114478);

layout(local_size_x = 32, local_size_y = 4) in;
layout(constant_id = 0) const uint WIDTH = 1;
layout(constant_id = 1) const uint HEIGHT = 1;
const uint TILES_X = (WIDTH + TILE - 1) / TILE;
const uint TILES_Y = (HEIGHT + TILE - 1) / TILE;

layout(binding = 0) uniform sampler2D source;
layout(binding = 1, std430) writeonly restrict buffer Sums { float sums[]; };

float column_sum(uint x, uint tile_y) {
  float sum = 0.0;
  [[unroll]] for (uint y = 0; y < TILE; ++y) {
    uvec2 wanted = uvec2(x, tile_y * TILE + y);
    uvec2 xy = min(wanted, uvec2(WIDTH - 1, HEIGHT - 1));
    float value = dot(texelFetch(source, ivec2(xy), 0).rgb, WEIGHTS);
    sum += xy == wanted ? value : 0.0;
  }
  return sum;
}

#if SHARED
shared float columns[gl_WorkGroupSize.x * gl_WorkGroupSize.y];
#endif

void main() {
  uvec2 tile = gl_GlobalInvocationID.xy;
#if SHARED
  columns[gl_LocalInvocationIndex] = column_sum(gl_GlobalInvocationID.x, tile.y);
  barrier();
  if (tile.x % TILE != 0) return;
  tile.x /= TILE;
#endif
  if (tile.x >= TILES_X || tile.y >= TILES_Y) return;

  float sum = 0.0;
  for (uint x = 0; x < TILE; ++x) {
#if SHARED
    sum += columns[gl_LocalInvocationIndex + x];
#else
    sum += column_sum(tile.x * TILE + x, tile.y);
#endif
  }
  sums[tile.y * TILES_X + tile.x] = sum;
}
