// GLSL leaves min and max of a NaN open, and drivers differ. These return the NaN, as NumPy does.

#define KEEP_NAN(result, a, b) mix(mix(result, b, isnan(b)), a, isnan(a))

float minimum(float a, float b) { return KEEP_NAN(min(a, b), a, b); }
float maximum(float a, float b) { return KEEP_NAN(max(a, b), a, b); }
vec4 minimum(vec4 a, vec4 b) { return KEEP_NAN(min(a, b), a, b); }
vec4 maximum(vec4 a, vec4 b) { return KEEP_NAN(max(a, b), a, b); }

float infinity() { return uintBitsToFloat(0x7f800000u); }
