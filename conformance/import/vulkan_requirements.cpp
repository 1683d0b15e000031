// Vulkan's names for features and extensions, as features that either API may have.
#include <algorithm>
#include <map>
#include <set>

#include "conformance/import/script.hpp"

namespace crosskern::conformance {
namespace {

const std::map<std::string_view, Feature>& features() {
  static const std::map<std::string_view, Feature> table{
      {"shaderFloat16", Feature::float16},
      {"shaderFloat64", Feature::float64},
      {"shaderInt8", Feature::int8},
      {"shaderInt16", Feature::int16},
      {"shaderInt64", Feature::int64},
      {"storageBuffer8BitAccess", Feature::storage8},
      {"uniformAndStorageBuffer8BitAccess", Feature::storage8},
      {"storagePushConstant8", Feature::storage8},
      {"VK_KHR_8bit_storage", Feature::storage8},
      {"storageBuffer16BitAccess", Feature::storage16},
      {"uniformAndStorageBuffer16BitAccess", Feature::storage16},
      {"storagePushConstant16", Feature::storage16},
      {"VK_KHR_16bit_storage", Feature::storage16},
      {"shaderBufferInt64Atomics", Feature::int64_atomics},
      {"shaderSharedInt64Atomics", Feature::int64_atomics},
      {"VK_KHR_shader_atomic_int64", Feature::int64_atomics},
      {"VK_EXT_shader_atomic_float", Feature::float_atomics},
      {"VK_EXT_shader_atomic_float2", Feature::float_atomic_min_max},
      {"shaderBufferFloat32Atomics", Feature::float_atomics},
      {"shaderBufferFloat32AtomicAdd", Feature::float_atomics},
      {"shaderSharedFloat32Atomics", Feature::float_atomics},
      {"shaderSharedFloat32AtomicAdd", Feature::float_atomics},
      {"workgroupMemoryExplicitLayout", Feature::shared_memory_blocks},
      {"basic", Feature::subgroup_basic},
      {"compute", Feature::subgroup_basic},
      {"vote", Feature::subgroup_vote},
      {"VK_EXT_shader_subgroup_vote", Feature::subgroup_vote},
      {"ballot", Feature::subgroup_ballot},
      {"VK_EXT_shader_subgroup_ballot", Feature::subgroup_ballot},
      {"arithmetic", Feature::subgroup_arithmetic},
      {"shuffle", Feature::subgroup_shuffle},
      {"shuffleRelative", Feature::subgroup_shuffle},
      {"clustered", Feature::subgroup_clustered},
      {"quad", Feature::subgroup_quad},
      {"VK_KHR_shader_subgroup_rotate", Feature::subgroup_rotate},
      {"subgroupSizeControl", Feature::subgroup_size_control},
      {"computeFullSubgroups", Feature::subgroup_size_control},
      {"VK_EXT_subgroup_size_control", Feature::subgroup_size_control},
      {"shaderSubgroupUniformControlFlow", Feature::subgroup_uniform_control_flow},
      {"VK_KHR_shader_subgroup_uniform_control_flow", Feature::subgroup_uniform_control_flow},
      {"VK_KHR_shader_maximal_reconvergence", Feature::maximal_reconvergence},
      {"cooperativeMatrix", Feature::cooperative_matrix},
      {"VK_KHR_cooperative_matrix", Feature::cooperative_matrix},
      {"shaderIntegerDotProduct", Feature::integer_dot_product},
      {"VK_KHR_shader_integer_dot_product", Feature::integer_dot_product},
      {"variablePointers", Feature::variable_pointers},
      {"variablePointersStorageBuffer", Feature::variable_pointers},
      {"VK_KHR_variable_pointers", Feature::variable_pointers},
      {"vulkanMemoryModel", Feature::memory_model},
      {"vulkanMemoryModelDeviceScope", Feature::memory_model},
      {"VK_KHR_vulkan_memory_model", Feature::memory_model},
      {"shaderSubgroupClock", Feature::subgroup_clock},
      {"shaderDeviceClock", Feature::device_clock},
      {"VK_KHR_shader_clock", Feature::subgroup_clock},
  };
  return table;
}

/// These only permit something in a shader, where kernel creation refuses what a device lacks.
const std::set<std::string_view>& judged_by_the_shader() {
  static const std::set<std::string_view> names{
      "robustBufferAccess",
      "scalarBlockLayout",
      "shaderImageGatherExtended",
      "shaderSampledImageArrayDynamicIndexing",
      "shaderStorageBufferArrayDynamicIndexing",
      "shaderStorageImageArrayDynamicIndexing",
      "shaderStorageImageExtendedFormats",
      "shaderStorageImageReadWithoutFormat",
      "shaderStorageImageWriteWithoutFormat",
      "shaderSubgroupExtendedTypes",
      "shaderUniformBufferArrayDynamicIndexing",
      "shaderZeroInitializeWorkgroupMemory",
      "uniformBufferStandardLayout",
      "vertexPipelineStoresAndAtomics",
      "fragmentStoresAndAtomics",
      "VK_AMD_shader_trinary_minmax",
      "VK_EXT_descriptor_indexing",
      "VK_EXT_scalar_block_layout",
      "VK_KHR_get_physical_device_properties2",
      "VK_KHR_relaxed_block_layout",
      "VK_KHR_shader_float16_int8",
      "VK_KHR_shader_float_controls",
      "VK_KHR_shader_non_semantic_info",
      "VK_KHR_shader_subgroup_extended_types",
      "VK_KHR_spirv_1_4",
      "VK_KHR_storage_buffer_storage_class",
      "VK_KHR_uniform_buffer_standard_layout",
      "VK_KHR_workgroup_memory_explicit_layout",
      "VK_KHR_zero_initialize_workgroup_memory",
  };
  return names;
}

}  // namespace

Requirement vulkan_requirement(std::string_view name, std::uint32_t line) {
  const std::string_view member = name.substr(name.rfind('.') + 1);  // Amber names the struct too.
  Requirement requirement{.line = line, .text = std::string(name)};
  if (const auto found = features().find(member); found != features().end()) {
    requirement.met = [feature = found->second](const DeviceInfo& device) {
      return device.features.contains(feature);
    };
  } else if (judged_by_the_shader().contains(member) ||
             name.starts_with("FloatControlsProperties.")) {
    requirement.met = [](const DeviceInfo&) { return true; };
  } else {
    requirement.known = name.starts_with("VK_");
    requirement.met = [extension = requirement.text](const DeviceInfo& device) {
      return device.extensions.contains(extension);
    };
  }
  return requirement;
}

}  // namespace crosskern::conformance
