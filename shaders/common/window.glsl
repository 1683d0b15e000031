// A window that slides over a channels-last tensor: [BATCH][IN_H][IN_W][IN_C] in, and
// [BATCH][OUT_H][OUT_W][OUT_C] out. A pixel is an index into the first three axes.

layout(constant_id = 10) const uint BATCH = 1;
layout(constant_id = 11) const uint IN_H = 1;
layout(constant_id = 12) const uint IN_W = 1;
layout(constant_id = 13) const uint IN_C = 8;
layout(constant_id = 14) const uint OUT_H = 1;
layout(constant_id = 15) const uint OUT_W = 1;
layout(constant_id = 16) const uint OUT_C = 8;
layout(constant_id = 17) const uint WINDOW_H = 1;
layout(constant_id = 18) const uint WINDOW_W = 1;
layout(constant_id = 19) const uint STRIDE_Y = 1;
layout(constant_id = 20) const uint STRIDE_X = 1;
layout(constant_id = 21) const uint PAD_Y = 0;
layout(constant_id = 22) const uint PAD_X = 0;
layout(constant_id = 23) const uint DILATION_Y = 1;
layout(constant_id = 24) const uint DILATION_X = 1;
layout(constant_id = 25) const uint GROUPS = 1;

const uint OUT_PIXELS = BATCH * OUT_H * OUT_W;
const uint TAPS = WINDOW_H * WINDOW_W;
const uint GROUP_IN_C = IN_C / GROUPS;
const uint GROUP_OUT_C = OUT_C / GROUPS;

// A place in the input. Left of and above the image the numbers wrap, so one unsigned comparison
// an axis finds the padding on both sides, and adding a tap's offset wraps them back.
struct Place {
  uvec2 xy;
  uint pixel;
};

// Where the first tap of an output pixel's window falls.
Place window_corner(uint out_pixel) {
  const bool SAME = TAPS == 1 && STRIDE_Y == 1 && STRIDE_X == 1 && PAD_Y == 0 && PAD_X == 0;
  uint x = out_pixel % OUT_W * STRIDE_X - PAD_X;
  uint y = out_pixel / OUT_W % OUT_H * STRIDE_Y - PAD_Y;
  return Place(uvec2(x, y), SAME ? out_pixel : (out_pixel / (OUT_W * OUT_H) * IN_H + y) * IN_W + x);
}

// A tap's distance from the corner. Taps count along rows.
Place tap_offset(uint tap) {
  if (TAPS == 1) tap = 0;
  uvec2 xy = uvec2(tap % WINDOW_W * DILATION_X, tap / WINDOW_W * DILATION_Y);
  return Place(xy, xy.y * IN_W + xy.x);
}

bool inside(uvec2 xy) {
  return (PAD_X == 0 && PAD_Y == 0) || all(lessThan(xy, uvec2(IN_W, IN_H)));
}
