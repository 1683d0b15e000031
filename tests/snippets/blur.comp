#version 450
#include "taps.glsl"
layout(local_size_x = 1) in;
layout(binding = 0) buffer Pixels { float pixels[]; };
void main() { pixels[0] /= float(taps); }
