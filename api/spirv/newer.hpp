// Numbers from SPIR-V extensions that are newer than the oldest headers we build with.
#pragma once

#include <spirv/unified1/spirv.hpp>

namespace crosskern::spirv::newer {

inline constexpr auto op_type_matrix = static_cast<spv::Op>(4456);
inline constexpr auto op_matrix_multiply_add = static_cast<spv::Op>(4459);
inline constexpr auto op_matrix_length = static_cast<spv::Op>(4460);
inline constexpr auto op_constant_replicate = static_cast<spv::Op>(4461);
inline constexpr auto op_spec_constant_replicate = static_cast<spv::Op>(4462);
inline constexpr auto op_construct_replicate = static_cast<spv::Op>(4463);
inline constexpr auto op_matrix_load = static_cast<spv::Op>(4457);
inline constexpr auto op_matrix_store = static_cast<spv::Op>(4458);
inline constexpr auto op_matrix_load_tensor = static_cast<spv::Op>(5367);
inline constexpr auto op_matrix_store_tensor = static_cast<spv::Op>(5368);
inline constexpr auto op_ext_inst_with_forward_refs = static_cast<spv::Op>(4433);

inline constexpr auto mode_maximally_reconverges = static_cast<spv::ExecutionMode>(6023);

inline constexpr auto cooperative_matrix = static_cast<spv::Capability>(6022);
inline constexpr auto bfloat16_type = static_cast<spv::Capability>(5116);
inline constexpr auto bfloat16_dot_product = static_cast<spv::Capability>(5117);
inline constexpr auto bfloat16_matrices = static_cast<spv::Capability>(5118);
inline constexpr auto replicated_composites = static_cast<spv::Capability>(6024);
inline constexpr auto float_controls2 = static_cast<spv::Capability>(6029);
inline constexpr auto matrix_reductions = static_cast<spv::Capability>(5430);
inline constexpr auto matrix_conversions = static_cast<spv::Capability>(5431);
inline constexpr auto matrix_per_element = static_cast<spv::Capability>(5432);
inline constexpr auto matrix_tensor_addressing = static_cast<spv::Capability>(5433);
inline constexpr auto matrix_block_loads = static_cast<spv::Capability>(5434);
inline constexpr auto tensor_addressing = static_cast<spv::Capability>(5439);

}  // namespace crosskern::spirv::newer
