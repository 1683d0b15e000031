// f32 numbers on f16 matrices. Needs tensor.glsl.
//
// Each tile of the input and each column of the weights is scaled by a power of two into f16's
// range. A number's high part is its first 11 bits, as in TF32. Its low part is what remains, times
// LOW_SCALE, so that both are normal numbers of f16 from LEAST_NORMAL on. Smaller numbers lose
// bits, and doubts.glsl finds the outputs for which that matters.

const float LOW_SCALE = 2048.0;
const float LEAST_NORMAL = 1.0 / 16384.0;

// A smaller number is off by up to 2^-24 in one part, and 2^-35 in two. An output may lose 2^-13 or
// 2^-24 of its terms' magnitudes in this way. So in both cases those must add up to this much for
// each such number, times what it is multiplied by.
const float WEIGHT_OF_A_LOSS = 1.0 / 2048.0;

// The magnitudes in a set of numbers, as bits. `least` is the least nonzero one, minus 1.
struct Range {
  uint largest;
  uint least;
};
const Range EMPTY = Range(0, ~0u);

void include(inout Range range, float value) {
  uint magnitude = floatBitsToUint(value) & 0x7fffffffu;
  range.largest = max(range.largest, magnitude);
  range.least = min(range.least, magnitude - 1);
}

// For exponents from -126 to 127.
float power_of_two(int exponent) { return intBitsToFloat((exponent + 127) << 23); }

// Takes the largest number to between 2^14 and 2^15. It lies between -114 and 112.
int exponent_for(Range range) { return min(127 + 14 - int(range.largest >> 23), 112); }

bool loses_bits(Range range, int exponent) {
  return range.least < floatBitsToUint(LEAST_NORMAL * power_of_two(-exponent)) - 1;
}

// What a product needs to know of a column of the weights.
struct Column {
  int exponent;
  float total;  // Of the magnitudes.
  float lost;   // An output's terms must add up to this, times the largest input.
};

uvec2 high_part(vec4 values) {
#ifndef ROUNDS_PACKED_HALVES
  vec4 nearest = uintBitsToFloat(floatBitsToUint(values) + 0x1000u & ~0x1fffu);
  values = mix(values, nearest, lessThan(abs(values), vec4(65536.0)));
#endif
  return uvec2(pack_pair(values.xy), pack_pair(values.zw));
}

uvec2 low_part(vec4 values, uvec2 high) {
  precise vec4 rest = (values - vec4(unpackHalf2x16(high.x), unpackHalf2x16(high.y))) * LOW_SCALE;
  return high_part(rest);
}
