#include "extensions.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "support/fail.hpp"

namespace crosskern::vulkan {
namespace {

constexpr std::uint32_t never = ~0U;

struct Known {
  std::uint32_t core_since = never;
  std::vector<const char*> spirv;
};

// From the registry's `promotedto` and `spirvextensions`, up to the version that we ask for.
const Known& known(std::string_view extension) {
  constexpr std::uint32_t v1_2 = VK_API_VERSION_1_2;
  constexpr std::uint32_t v1_3 = VK_API_VERSION_1_3;
  static const std::map<std::string_view, Known> table{
      {"VK_EXT_descriptor_indexing", {v1_2, {"SPV_EXT_descriptor_indexing"}}},
      {"VK_EXT_scalar_block_layout", {v1_2}},
      {"VK_KHR_8bit_storage", {v1_2, {"SPV_KHR_8bit_storage"}}},
      {"VK_KHR_driver_properties", {v1_2}},
      {"VK_KHR_shader_atomic_int64", {v1_2}},
      {"VK_KHR_shader_float16_int8", {v1_2}},
      {"VK_KHR_shader_float_controls", {v1_2, {"SPV_KHR_float_controls"}}},
      {"VK_KHR_shader_subgroup_extended_types", {v1_2}},
      {"VK_KHR_timeline_semaphore", {v1_2}},
      {"VK_KHR_uniform_buffer_standard_layout", {v1_2}},
      {"VK_KHR_vulkan_memory_model", {v1_2, {"SPV_KHR_vulkan_memory_model"}}},
      {"VK_EXT_image_robustness", {v1_3}},
      {"VK_EXT_subgroup_size_control", {v1_3}},
      {"VK_KHR_maintenance4", {v1_3}},
      {"VK_KHR_shader_integer_dot_product", {v1_3, {"SPV_KHR_integer_dot_product"}}},
      {"VK_KHR_zero_initialize_workgroup_memory", {v1_3}},
      {"VK_EXT_shader_atomic_float", {never, {"SPV_EXT_shader_atomic_float_add"}}},
      {"VK_EXT_shader_atomic_float2", {never, {"SPV_EXT_shader_atomic_float_min_max"}}},
      {"VK_EXT_shader_replicated_composites", {never, {"SPV_EXT_replicated_composites"}}},
      {"VK_EXT_shader_subgroup_ballot", {never, {"SPV_KHR_shader_ballot"}}},
      {"VK_EXT_shader_subgroup_vote", {never, {"SPV_KHR_subgroup_vote"}}},
      {"VK_GOOGLE_decorate_string", {never, {"SPV_GOOGLE_decorate_string"}}},
      {"VK_GOOGLE_hlsl_functionality1", {never, {"SPV_GOOGLE_hlsl_functionality1"}}},
      {"VK_GOOGLE_user_type", {never, {"SPV_GOOGLE_user_type"}}},
      {"VK_KHR_compute_shader_derivatives", {never, {"SPV_KHR_compute_shader_derivatives"}}},
      {"VK_KHR_cooperative_matrix", {never, {"SPV_KHR_cooperative_matrix"}}},
      {"VK_KHR_shader_bfloat16", {never, {"SPV_KHR_bfloat16"}}},
      {"VK_KHR_shader_clock", {never, {"SPV_KHR_shader_clock"}}},
      {"VK_KHR_shader_expect_assume", {never, {"SPV_KHR_expect_assume"}}},
      {"VK_KHR_shader_float_controls2", {never, {"SPV_KHR_float_controls2"}}},
      {"VK_KHR_shader_maximal_reconvergence", {never, {"SPV_KHR_maximal_reconvergence"}}},
      {"VK_KHR_shader_subgroup_rotate", {never, {"SPV_KHR_subgroup_rotate"}}},
      {"VK_KHR_shader_subgroup_uniform_control_flow",
       {never, {"SPV_KHR_subgroup_uniform_control_flow"}}},
      {"VK_KHR_workgroup_memory_explicit_layout",
       {never, {"SPV_KHR_workgroup_memory_explicit_layout"}}},
      {"VK_NV_compute_shader_derivatives", {never, {"SPV_NV_compute_shader_derivatives"}}},
      {"VK_NV_cooperative_matrix2",
       {never, {"SPV_NV_cooperative_matrix2", "SPV_NV_tensor_addressing"}}},
  };
  static const Known other;
  const auto row = table.find(extension);
  return row != table.end() ? row->second : other;
}

}  // namespace

Extensions::Extensions(const Instance& instance, VkPhysicalDevice device,
                       const VkDeviceCreateInfo* host)
    : spirv{"SPV_KHR_16bit_storage", "SPV_KHR_device_group", "SPV_KHR_storage_buffer_storage_class",
            "SPV_KHR_variable_pointers"},
      instance_(&instance),
      device_(device),
      host_(host) {
  VkPhysicalDeviceProperties basics{};
  instance.GetPhysicalDeviceProperties(device, &basics);
  version = std::min(basics.apiVersion, instance.api_version);
  if (version < VK_API_VERSION_1_1)
    support::fail(Errc::no_device, "{} lacks Vulkan 1.1", basics.deviceName);
  for (const auto& extension : enumerate<VkExtensionProperties>(
           std::bind_front(instance.EnumerateDeviceExtensionProperties, device, nullptr))) {
    listed.insert(extension.extensionName);
  }
  use("VK_KHR_portability_subset");  // VUID-VkDeviceCreateInfo-pProperties-04451

  chain = &make<VkPhysicalDeviceFeatures2>(DEVICE_STRUCTURE(FEATURES_2));
  instance.GetPhysicalDeviceFeatures2(device, chain);
  offered = chain->features;
  if (host != nullptr) keep_enabled(*host, chain->sType, flags_of(*chain));
  if (version < VK_API_VERSION_1_2) return;
  // Only this structure turns on subgroupBroadcastDynamicId.
  core_1_2 = &features<VkPhysicalDeviceVulkan12Features>(DEVICE_STRUCTURE(VULKAN_1_2_FEATURES));
  core_1_2->bufferDeviceAddress = VK_FALSE;
  core_1_2->bufferDeviceAddressCaptureReplay = VK_FALSE;
  core_1_2->bufferDeviceAddressMultiDevice = VK_FALSE;
}

bool Extensions::has(const char* extension) const {
  return listed.contains(extension) || known(extension).core_since <= version;
}

// Their own structures must not share a chain with it (VUID-VkDeviceCreateInfo-pNext-02830).
bool Extensions::is_in_core_1_2(const char* extension) const {
  return core_1_2 != nullptr && extension != nullptr &&
         known(extension).core_since == VK_API_VERSION_1_2;
}

bool Extensions::use(const char* extension, std::uint32_t revision) {
  if (!has(extension) || revision > instance_->known_revision) return false;
  if (host_ != nullptr && known(extension).core_since > version &&
      !enabled_extensions(*host_).contains(extension))
    return false;
  if (listed.contains(extension)) enabled.push_back(extension);
  spirv.insert(known(extension).spirv.begin(), known(extension).spirv.end());
  return true;
}

}  // namespace crosskern::vulkan
