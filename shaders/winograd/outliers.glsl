// Winograd mixes all of a patch's inputs, and relies on those outside an output's window to cancel.
// A NaN or an infinity does not cancel, and a huge number leaves its rounding error. So input.comp
// measures each patch, and output.comp computes one that holds an outlier directly.
//
// A pixel's size is its largest channel, with each channel scaled by its largest filter. Every
// window holds one of the patch's four middle pixels, and for UNIT 2 all four. A patch has an
// outlier if its largest pixel is too far above what each window is thus known to hold.
//
// A patch's channels are spread over SEGMENTS work groups, with SEGMENT invocations in each. Each
// leaves a record of MEASURES sizes: the largest pixel, and then the middle ones.

layout(constant_id = 6) const uint SEGMENT = 128;  // A power of two, from 8 to the group's size.
layout(constant_id = 7) const uint SEGMENTS = 1;

#if UNIT == 2
const uint MEASURES = 2;
const float LARGEST_RATIO = 128.0;
#else
const uint MEASURES = 5;
const float LARGEST_RATIO = 32.0;
#endif

// The records follow the transformed patches, as [PATCHES][SEGMENTS][MEASURES].
const uint FIRST_RECORD = PATCHES * POINTS * IN_C;
