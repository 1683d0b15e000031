// A kernel's output. Needs tensor.glsl.
#ifndef RESULT_GLSL
#define RESULT_GLSL

// An epilogue may find its residual there.
#ifdef RESIDUAL
layout(binding = 4, std430) restrict buffer Result { Stored result[]; };
#else
layout(binding = 4, std430) writeonly restrict buffer Result { Stored result[]; };
#endif

#endif
