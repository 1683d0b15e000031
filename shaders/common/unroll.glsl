// UNROLL_8(i, count, body) runs `body` for each i below `count`, a constant of at most 8.
//
// UNROLLS  The preprocessor does the unrolling, since NVIDIA's OpenGL ignores [[unroll]].

#if UNROLLS
#define STEP_1(i, at, count, body) if (at < count) { uint i = min(at, count - 1); body; }
#define STEP_2(i, at, count, body) STEP_1(i, at, count, body) STEP_1(i, at + 1, count, body)
#define STEP_4(i, at, count, body) STEP_2(i, at, count, body) STEP_2(i, at + 2, count, body)
#define STEP_8(i, at, count, body) STEP_4(i, at, count, body) STEP_4(i, at + 4, count, body)
#define STEP_16(i, at, count, body) STEP_8(i, at, count, body) STEP_8(i, at + 8, count, body)

#define UNROLL_4(i, count, body) STEP_4(i, 0u, (count), body)
#define UNROLL_8(i, count, body) STEP_8(i, 0u, (count), body)
#define UNROLL_16(i, count, body) STEP_16(i, 0u, (count), body)
#define UNROLL_32(i, count, body) STEP_16(i, 0u, (count), body) STEP_16(i, 16u, (count), body)
#else
#define UNROLL_4(i, count, body) [[unroll]] for (uint i = 0; i < count; ++i) { body; }
#define UNROLL_8 UNROLL_4
#define UNROLL_16 UNROLL_4
#define UNROLL_32 UNROLL_4
#endif
