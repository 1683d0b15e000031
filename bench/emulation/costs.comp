#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
// USES picks one of these. Each invocation reads up to 16 bytes, and writes up to 16.
#define NOTHING 1
#define BYTE_LOADS 2
#define BYTE_STORES 3
#define HALF_VECTORS 4
#define HALF_ARITHMETIC 5
#define BYTE_ARITHMETIC 6
#define SCALAR_LAYOUT 7
#define DOT_PRODUCTS 8
#define TOWARD_ZERO 9
#define SUBGROUP_SUMS 10
#define SHUFFLES 11
#define MEMORY_MODEL 12

#if USES == SUBGROUP_SUMS || USES == SHUFFLES
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#elif USES == MEMORY_MODEL
#extension GL_KHR_memory_scope_semantics : require
#pragma use_vulkan_memory_model
#elif USES == TOWARD_ZERO
spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4468], 4463, 32);
#elif USES == DOT_PRODUCTS
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4451)
uint dot_bytes(uint a, uint b, spirv_literal int format);
#endif

#if USES == BYTE_LOADS
#define Given uint8_t
#define Result uint
#elif USES == BYTE_STORES
#define Given uint
#define Result uint8_t
#elif USES == HALF_VECTORS
#define Given f16vec4
#define Result f16vec4
#elif USES == HALF_ARITHMETIC
#define Given f16vec2
#define Result f16vec2
#elif USES == SCALAR_LAYOUT
#define Given uvec3
#define Result uvec3
#elif USES == TOWARD_ZERO
#define Given float
#define Result float
#else
#define Given uint
#define Result uint
#endif

layout(local_size_x = 256) in;
layout(scalar, binding = 0) readonly buffer X { Given x[]; };
layout(scalar, binding = 1) writeonly buffer Y { Result y[]; };

const int STEPS = 32;  // Of arithmetic, so that it outweighs the memory.

void main() {
  Given v = x[gl_GlobalInvocationID.x];
  for (int i = 0; i < STEPS; ++i) {
#if USES == HALF_ARITHMETIC
    v = v * v.yx * 0.25hf + 0.5hf;
#elif USES == BYTE_ARITHMETIC
    u8vec2 bytes = u8vec2(v, v >> 8);
    v = pack16(bytes * bytes.yx + (bytes >> 1));
#elif USES == DOT_PRODUCTS
    v += dot_bytes(v, v, 0);
#elif USES == TOWARD_ZERO
    v = v * 0.7 + 0.1;
#elif USES == SUBGROUP_SUMS
    v = v * 3 + subgroupAdd(v) - subgroupExclusiveAdd(v);
#elif USES == SHUFFLES
    v += subgroupShuffleXor(v, 1 + i % 3);
#endif
  }
  y[gl_GlobalInvocationID.x] = Result(v);
}
