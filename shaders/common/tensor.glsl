// Buffers of f32 or f16 numbers. Arithmetic is f32 either way, and f16 pairs are packed into
// 32-bit words, so no 16-bit feature is needed.
//
// HALF    The numbers are f16.
// VECTOR  An invocation works on four neighbouring channels, not on one.
//
// Word    The smallest unit in memory: one f32 or two f16.
// Quad    Four numbers in memory.
// Lane    What an invocation works on. LOAD reads one from an array of Stored.

// packHalf2x16 may round toward zero, as on AMD, and would then turn an overflow into 65504.
// Preventing that costs a large product up to 9%, so the host says where it is not needed.
uint pack_pair(vec2 pair) {
#ifndef ROUNDS_PACKED_HALVES
  vec2 infinite = uintBitsToFloat(floatBitsToUint(pair) & 0x80000000u | 0x7f800000u);
  pair = mix(pair, infinite, greaterThanEqual(abs(pair), vec2(65520.0)));
#endif
  return packHalf2x16(pair);
}

#if HALF
#define Word uint
#define Quad uvec2
vec4 widen(uvec2 quad) { return vec4(unpackHalf2x16(quad.x), unpackHalf2x16(quad.y)); }
uvec2 narrow(vec4 value) { return uvec2(pack_pair(value.xy), pack_pair(value.zw)); }
#define ELEMENT(words, i) unpackHalf2x16(words[(i) / 2] >> (i) % 2 * 16).x
#else
#define Word float
#define Quad vec4
vec4 widen(vec4 quad) { return quad; }
vec4 narrow(vec4 value) { return value; }
#define ELEMENT(words, i) words[i]
#endif

#if VECTOR
#define Lane vec4
#define Stored Quad
#define LOAD(array, i) widen(array[i])
const uint LANE = 4;
#else
#define Lane float
#define Stored Word
#define LOAD(array, i) ELEMENT(array, i)
const uint LANE = 1;
#endif
