#version 450
#extension GL_EXT_control_flow_attributes : require
// Marks the pixels that a nearby depth step may shade. ssdo.hpp defines the masks.
//
// A work group reads COLUMNS x ROWS depths, of which a MARGIN on each side only serves the rest.
// Each invocation owns a column and keeps a fact about its pixels as one word, bit y for row y.
// Spreading a fact up or down is then a shift, and sideways an OR of the neighbours' words.

const uint COLUMNS = 128;
const uint ROWS = 32;
const uint REACH = 3;
const uint MARGIN = REACH + 1;
const uint CELL = 4;  // A texel of the result covers CELL x CELL pixels.
const uvec2 CELLS = (uvec2(COLUMNS, ROWS) - 2 * MARGIN) / CELL;

layout(local_size_x = COLUMNS) in;

layout(binding = 0) uniform sampler2D depth;
layout(binding = 1, rgba8) writeonly restrict uniform image2D masks;

shared uint vertical[COLUMNS];   // Shaded from above or below, before spreading sideways.
shared uint rightward[COLUMNS];  // The step between this column and the next shades the right...
shared uint leftward[COLUMNS];   // ...or the left.
shared uvec2 shaded[COLUMNS];    // The finished vertical and horizontal words.

uint spread_up(uint bits) { return bits | bits >> 1 | bits >> 2 | bits >> 3; }
uint spread_down(uint bits) { return bits | bits << 1 | bits << 2 | bits << 3; }

// Two invocations read each depth. The texture's cache serves that faster than shared memory would.
float depth_at(uint x, uint y) {
  ivec2 corner = ivec2(gl_WorkGroupID.xy * CELLS * CELL) - int(MARGIN);
  return texelFetch(depth, clamp(corner + ivec2(x, y), ivec2(0), textureSize(depth, 0) - 1), 0).r;
}

void find_steps(uint x) {
  // The first row is out of every result's reach, so it only serves the second.
  uint up = 0, down = 0, left = 0, right = 0;
  float above = depth_at(x, 0);
  [[unroll]] for (uint y = 1; y < ROWS; ++y) {
    float here = depth_at(x, y);
    float beside = depth_at(x + 1, y);
    up |= uint(here < above) << y;
    down |= uint(above < here) << (y - 1);
    right |= uint(here < beside) << y;
    left |= uint(beside < here) << y;
    above = here;
  }
  vertical[x] = spread_up(up) | spread_down(down);
  rightward[x] = spread_up(right) | spread_down(right);
  leftward[x] = spread_up(left) | spread_down(left);
}

void spread_sideways(uint x) {
  uvec2 words = uvec2(vertical[x], rightward[x] | leftward[x - 1]);
  for (uint by = 1; by <= REACH; ++by) {
    words |= uvec2(vertical[x - by] | vertical[x + by], rightward[x - by] | leftward[x - 1 + by]);
  }
  shaded[x] = words;
}

void write_cell(uvec2 cell) {
  ivec2 texel = ivec2(gl_WorkGroupID.xy * CELLS + cell);
  if (any(greaterThanEqual(texel, imageSize(masks)))) return;
  uvec4 rows = MARGIN + cell.y * CELL + uvec4(0, 1, 2, 3);
  uvec4 bytes = uvec4(0);
  for (uint x = 0; x < CELL; ++x) {
    uvec2 words = shaded[MARGIN + cell.x * CELL + x];
    bytes |= ((words.xxxx >> rows & 1u) | (words.yyyy >> rows & 1u) << 1) << 2 * x;
  }
  imageStore(masks, texel, vec4(bytes) / 255.0);
}

void main() {
  uint x = gl_LocalInvocationIndex;
  find_steps(x);
  barrier();
  if (x >= MARGIN && x < COLUMNS - MARGIN) spread_sideways(x);
  barrier();
  for (uint cell = x; cell < CELLS.x * CELLS.y; cell += COLUMNS) {
    write_cell(uvec2(cell % CELLS.x, cell / CELLS.x));
  }
}
