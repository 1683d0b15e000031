// What the passes share. The host defines BINS, the number of stops that the histogram covers.

const int darkest_stop = -BINS / 2;
const uint list_group_size = 64u;

// A pixel that is still brighter than white after the exposure.
struct Highlight {
  uvec2 pixel;
  float brightness;
};

float peak(vec3 colour) { return max(colour.r, max(colour.g, colour.b)); }
