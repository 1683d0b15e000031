// The unit in which tiles are loaded: CHUNK numbers, which is 4, or 8 with HALF. Needs tensor.glsl.

#if CHUNK == 8
#define Chunk uvec4
#elif HALF
#define Chunk uvec2
#else
#define Chunk vec4
#endif

// A chunk that starts at any number, as the words that cover it. Bit e of `wanted` keeps number
// first + e, and the others become zero.
const uint SCATTERED_WORDS = HALF != 0 ? CHUNK / 2 + 1 : CHUNK;
struct Scattered {
  Word words[SCATTERED_WORDS];
  uint first;
  uint wanted;
};

// Unwanted numbers may lie outside the array of `count`. They are read from its end, since a branch
// around each load would cost more.
#define GATHER(into, array, count, at, mask) \
  into.first = at; \
  into.wanted = mask; \
  [[unroll]] for (uint w = 0; w < SCATTERED_WORDS; ++w) { \
    into.words[w] = array[min(into.first + (w << HALF), (count) - 1) >> HALF]; \
  }

Chunk join(Chunk whole) { return whole; }

Chunk join(Scattered parts) {
  Chunk chunk;
#if HALF
  [[unroll]] for (uint w = 0; w < CHUNK / 2; ++w) {
    uint pair = parts.words[w];
    if (parts.first % 2 != 0) pair = pair >> 16 | parts.words[w + 1] << 16;
    if ((parts.wanted & 1u << 2 * w) == 0) pair &= 0xffff0000u;
    if ((parts.wanted & 2u << 2 * w) == 0) pair &= 0x0000ffffu;
    chunk[w] = pair;
  }
#else
  [[unroll]] for (uint w = 0; w < CHUNK; ++w) {
    chunk[w] = (parts.wanted & 1u << w) != 0 ? parts.words[w] : 0.0;
  }
#endif
  return chunk;
}

// The lowest `count` bits of a chunk's mask.
uint first_bits(int count) { return (1u << clamp(count, 0, CHUNK)) - 1; }
