#version 450
// The baseline for SsdoMasks: a work group is one invocation, which makes the masks of one 8 x 8
// tile from the 16 x 16 depths around it. A fact about a row is one word, with bit x for column x.

layout(local_size_x = 1) in;
layout(binding = 0) uniform sampler2D depth;
layout(binding = 1, rgba8) writeonly restrict uniform image2D masks;

const int SIDE = 16;
const int MARGIN = 4;

uvec4 casts[SIDE];  // Up, down, left and right.

void find_steps() {
  ivec2 corner = ivec2(gl_WorkGroupID.xy) * 8 - MARGIN;
  ivec2 last = textureSize(depth, 0) - 1;
  float depths[SIDE][SIDE];
  for (int y = 0; y < SIDE; ++y) {
    for (int x = 0; x < SIDE; ++x) {
      depths[y][x] = texelFetch(depth, clamp(corner + ivec2(x, y), ivec2(0), last), 0).r;
    }
  }
  for (int y = 1; y < SIDE - 1; ++y) {
    casts[y] = uvec4(0);
    for (int x = 1; x < SIDE - 1; ++x) {
      vec4 around = vec4(depths[y - 1][x], depths[y + 1][x], depths[y][x - 1], depths[y][x + 1]);
      casts[y] |= uvec4(lessThan(vec4(depths[y][x]), around)) << x;
    }
  }
}

// The vertical and the horizontal mask of one row.
uvec2 spread(int y) {
  uvec3 near = uvec3(0);
  for (int by = 0; by < MARGIN; ++by) {
    near |= casts[y + by].xzw | casts[y - by].yzw;
  }
  uvec2 shaded = uvec2(0);
  for (int by = 0; by < MARGIN; ++by) shaded |= near.xy >> by | near.xz << by;
  return shaded;
}

void main() {
  find_steps();
  for (int cell = 0; cell < 4; ++cell) {
    ivec2 offset = ivec2(cell % 2, cell / 2);
    uvec4 bytes = uvec4(0);
    for (int row = 0; row < 4; ++row) {
      uvec2 shaded = spread(MARGIN + 4 * offset.y + row) >> (MARGIN + 4 * offset.x);
      for (int x = 0; x < 4; ++x) {
        bytes[row] |= ((shaded.x >> x & 1u) | (shaded.y >> x & 1u) << 1) << 2 * x;
      }
    }
    ivec2 texel = ivec2(gl_WorkGroupID.xy) * 2 + offset;
    if (all(lessThan(texel, imageSize(masks)))) imageStore(masks, texel, vec4(bytes) / 255.0);
  }
}
