#include "traits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "formats.hpp"
#include "spirv/module.hpp"
#include "spirv/newer.hpp"
#include "support/fail.hpp"

#define DEVICE_STRUCTURE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

namespace crosskern::vulkan {

using namespace spv;
namespace newer = spirv::newer;

std::list<Adapter> Adapter::list(const Instance& instance, bool robust) {
  std::list<Adapter> adapters;
  std::string reasons;
  for (VkPhysicalDevice physical : enumerate<VkPhysicalDevice>(
           std::bind_front(instance.EnumeratePhysicalDevices, instance.handle))) {
    try {
      Adapter& adapter = adapters.emplace_back(instance, physical, robust);
      adapter.traits.info.index = static_cast<std::uint32_t>(adapters.size() - 1);
    } catch (const Error& error) {
      reasons += std::string("; ") + error.what();
    }
  }
  if (adapters.empty())
    support::fail(Errc::no_device, "the Vulkan drivers offer no usable device{}", reasons);
  return adapters;
}

Adapter::Adapter(const Instance& instance, VkPhysicalDevice physical, bool robust)
    : handle(physical), instance_(&instance) {
  instance.GetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_1)
    support::fail(Errc::no_device, "{} lacks Vulkan 1.1", properties.deviceName);
  instance.GetPhysicalDeviceMemoryProperties(handle, &memory);
  for (const auto& extension : enumerate<VkExtensionProperties>(
           std::bind_front(instance.EnumerateDeviceExtensionProperties, handle, nullptr))) {
    traits.info.extensions.insert(extension.extensionName);
  }
  find_identity();
  find_limits();
  find_queue();
  find_formats();
  find_core_features(robust);
  find_number_features();
  find_subgroup_features();
  find_memory_features();
  find_matrix_features();
}

template <class T>
T& Adapter::make(VkStructureType type) {
  auto structure = std::make_shared<T>();
  structure->sType = type;
  structures_.push_back(structure);
  return *structure;
}

bool Adapter::use(const char* extension, std::uint32_t revision) {
  if (!traits.info.extensions.contains(extension) || revision > instance_->known_revision)
    return false;
  extensions.push_back(extension);
  return true;
}

template <class T>
T& Adapter::query(VkStructureType type, const char* extension, std::uint32_t revision) {
  T& found = make<T>(type);
  if (extension != nullptr && !use(extension, revision)) return found;
  VkPhysicalDeviceFeatures2 head{.sType = DEVICE_STRUCTURE(FEATURES_2), .pNext = &found};
  instance_->GetPhysicalDeviceFeatures2(handle, &head);
  found.pNext = std::exchange(features->pNext, &found);
  return found;
}

template <class T>
T& Adapter::query_properties(VkStructureType type, const char* extension) {
  T& found = make<T>(type);
  VkPhysicalDeviceProperties2 head{.sType = DEVICE_STRUCTURE(PROPERTIES_2), .pNext = &found};
  if (extension == nullptr || traits.info.extensions.contains(extension))
    instance_->GetPhysicalDeviceProperties2(handle, &head);
  return found;
}

void Adapter::allow(bool supported, std::initializer_list<std::uint32_t> capabilities) {
  if (supported) traits.capabilities.insert(capabilities);
}

void Adapter::offer(bool supported, Feature feature) {
  if (supported) traits.info.features.insert(feature);
}

void Adapter::find_identity() {
  DeviceInfo& info = traits.info;
  const std::uint32_t version = properties.apiVersion;
  info.backend = Backend::vulkan;
  info.name = properties.deviceName;
  info.api_version = fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version),
                                 VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
  info.software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  traits.discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const auto& driver = query_properties<VkPhysicalDeviceDriverProperties>(
      DEVICE_STRUCTURE(DRIVER_PROPERTIES), "VK_KHR_driver_properties");
  info.driver = driver.driverID != 0 ? fmt::format("{} {}", driver.driverName, driver.driverInfo)
                                     : fmt::format("{:#x}", properties.driverVersion);
  traits.limits_iterations = backend::is_iteration_limited(info);
  const auto& ids = query_properties<VkPhysicalDeviceIDProperties>(DEVICE_STRUCTURE(ID_PROPERTIES));
  for (const std::uint8_t byte : ids.deviceUUID) info.uuid += fmt::format("{:02x}", byte);

  const auto& nvidia = query_properties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
      DEVICE_STRUCTURE(SHADER_SM_BUILTINS_PROPERTIES_NV), "VK_NV_shader_sm_builtins");
  const auto& amd = query_properties<VkPhysicalDeviceShaderCoreProperties2AMD>(
      DEVICE_STRUCTURE(SHADER_CORE_PROPERTIES_2_AMD), "VK_AMD_shader_core_properties2");
  info.compute_units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);

  const std::uint32_t usable = std::min(version, instance_->api_version);
  traits.spirv_version = use("VK_KHR_spirv_1_4") ? spirv::version_1_4 : spirv::version_1_3;
  if (usable >= VK_API_VERSION_1_2) traits.spirv_version = spirv::version_1_5;
  if (usable >= VK_API_VERSION_1_3) traits.spirv_version = spirv::version_1_6;
}

void Adapter::find_limits() {
  const VkPhysicalDeviceLimits& from = properties.limits;
  Limits& to = traits.info.limits;
  std::ranges::copy(from.maxComputeWorkGroupCount, to.group_count.begin());
  std::ranges::copy(from.maxComputeWorkGroupSize, to.group_size.begin());
  to.group_invocations = from.maxComputeWorkGroupInvocations;
  to.shared_memory = from.maxComputeSharedMemorySize;
  to.push_constants = from.maxPushConstantsSize;
  const auto heaps = std::span(memory.memoryHeaps, memory.memoryHeapCount);
  to.buffer_size = std::min(query_properties<VkPhysicalDeviceMaintenance3Properties>(
                                DEVICE_STRUCTURE(MAINTENANCE_3_PROPERTIES))
                                .maxMemoryAllocationSize,
                            std::ranges::max(heaps, {}, &VkMemoryHeap::size).size) /
                   16 * 16;
  to.storage_range = from.maxStorageBufferRange;
  to.uniform_range = from.maxUniformBufferRange;
  to.texel_count = from.maxTexelBufferElements;
  to.storage_alignment = static_cast<std::uint32_t>(from.minStorageBufferOffsetAlignment);
  to.uniform_alignment =
      std::max(static_cast<std::uint32_t>(from.minUniformBufferOffsetAlignment), 16U);
  to.texel_alignment = static_cast<std::uint32_t>(from.minTexelBufferOffsetAlignment);
  to.image_size = {from.maxImageDimension1D, from.maxImageDimension2D, from.maxImageDimension3D};
  to.storage_buffers = from.maxPerStageDescriptorStorageBuffers;
  to.uniform_buffers = from.maxPerStageDescriptorUniformBuffers;
  to.storage_images = from.maxPerStageDescriptorStorageImages;
  to.sampled_images =
      std::min(from.maxPerStageDescriptorSampledImages, from.maxPerStageDescriptorSamplers);
}

void Adapter::find_queue() {
  const auto families = enumerate<VkQueueFamilyProperties>(
      std::bind_front(instance_->GetPhysicalDeviceQueueFamilyProperties, handle));
  const auto family = std::ranges::find_if(
      families, [](const auto& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end())
    support::fail(Errc::no_device, "{} has no compute queue", properties.deviceName);
  queue_family = static_cast<std::uint32_t>(family - families.begin());
  timestamp_bits = family->timestampValidBits;
  offer(timestamp_bits > 0, Feature::timestamps);
}

void Adapter::find_formats() {
  for (std::size_t i = 0; i < backend::format_count; ++i) {
    VkFormatProperties format{};
    instance_->GetPhysicalDeviceFormatProperties(handle, native(static_cast<Format>(i)), &format);
    const auto add = [&](VkFormatFeatureFlags flags, VkFormatFeatureFlags bit,
                         std::uint8_t support) {
      if ((flags & bit) != 0) traits.formats[i] |= support;
    };
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, backend::can_sample);
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
        backend::can_filter);
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, backend::can_store);
    add(format.bufferFeatures, VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT,
        backend::can_sample_texels);
    add(format.bufferFeatures, VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
        backend::can_store_texels);
  }
}

void Adapter::find_core_features(bool robust) {
  features = &make<VkPhysicalDeviceFeatures2>(DEVICE_STRUCTURE(FEATURES_2));
  instance_->GetPhysicalDeviceFeatures2(handle, features);
  VkPhysicalDeviceFeatures& core = features->features;
  if (robust) {
    query<VkPhysicalDeviceImageRobustnessFeatures>(DEVICE_STRUCTURE(IMAGE_ROBUSTNESS_FEATURES),
                                                   "VK_EXT_image_robustness");
    query<VkPhysicalDeviceRobustness2FeaturesEXT>(DEVICE_STRUCTURE(ROBUSTNESS_2_FEATURES_EXT),
                                                  "VK_EXT_robustness2")
        .nullDescriptor = VK_FALSE;
  } else {
    core.robustBufferAccess = VK_FALSE;
  }
  if (!query<VkPhysicalDeviceTimelineSemaphoreFeatures>(
           DEVICE_STRUCTURE(TIMELINE_SEMAPHORE_FEATURES), "VK_KHR_timeline_semaphore")
           .timelineSemaphore) {
    support::fail(Errc::no_device, "{} lacks VK_KHR_timeline_semaphore", properties.deviceName);
  }
  allow(true, {CapabilityMatrix, CapabilityShader, CapabilitySampled1D, CapabilityImage1D,
               CapabilitySampledBuffer, CapabilityImageBuffer, CapabilityImageQuery,
               CapabilityDerivativeControl, CapabilityStorageImageExtendedFormats,
               CapabilityDeviceGroup});
  allow(core.shaderFloat64, {CapabilityFloat64});
  allow(core.shaderInt64, {CapabilityInt64});
  allow(core.shaderInt16, {CapabilityInt16});
  allow(core.shaderImageGatherExtended, {CapabilityImageGatherExtended});
  allow(core.shaderStorageImageReadWithoutFormat, {CapabilityStorageImageReadWithoutFormat});
  allow(core.shaderStorageImageWriteWithoutFormat, {CapabilityStorageImageWriteWithoutFormat});
  allow(core.shaderUniformBufferArrayDynamicIndexing,
        {CapabilityUniformBufferArrayDynamicIndexing});
  allow(core.shaderSampledImageArrayDynamicIndexing, {CapabilitySampledImageArrayDynamicIndexing});
  allow(core.shaderStorageBufferArrayDynamicIndexing,
        {CapabilityStorageBufferArrayDynamicIndexing});
  allow(core.shaderStorageImageArrayDynamicIndexing, {CapabilityStorageImageArrayDynamicIndexing});

  const auto& indexing = query<VkPhysicalDeviceDescriptorIndexingFeatures>(
      DEVICE_STRUCTURE(DESCRIPTOR_INDEXING_FEATURES), "VK_EXT_descriptor_indexing");
  allow(indexing.shaderStorageBufferArrayNonUniformIndexing,
        {CapabilityShaderNonUniform, CapabilityStorageBufferArrayNonUniformIndexing});
  allow(indexing.shaderUniformBufferArrayNonUniformIndexing,
        {CapabilityUniformBufferArrayNonUniformIndexing});
  allow(indexing.shaderSampledImageArrayNonUniformIndexing,
        {CapabilitySampledImageArrayNonUniformIndexing});
  allow(indexing.shaderStorageImageArrayNonUniformIndexing,
        {CapabilityStorageImageArrayNonUniformIndexing});
  allow(indexing.shaderUniformTexelBufferArrayDynamicIndexing,
        {CapabilityUniformTexelBufferArrayDynamicIndexing});
  allow(indexing.shaderStorageTexelBufferArrayDynamicIndexing,
        {CapabilityStorageTexelBufferArrayDynamicIndexing});

  const auto& clock = query<VkPhysicalDeviceShaderClockFeaturesKHR>(
      DEVICE_STRUCTURE(SHADER_CLOCK_FEATURES_KHR), "VK_KHR_shader_clock");
  allow(clock.shaderSubgroupClock, {CapabilityShaderClockKHR});
  offer(clock.shaderSubgroupClock, Feature::subgroup_clock);
  offer(clock.shaderDeviceClock, Feature::device_clock);

  // The two extensions share one structure.
  const bool khr = use("VK_KHR_compute_shader_derivatives", 295);
  const bool nv = use("VK_NV_compute_shader_derivatives");
  if (khr || nv) {
    const auto& derivatives = query<VkPhysicalDeviceComputeShaderDerivativesFeaturesNV>(
        DEVICE_STRUCTURE(COMPUTE_SHADER_DERIVATIVES_FEATURES_NV));
    allow(derivatives.computeDerivativeGroupQuads, {CapabilityComputeDerivativeGroupQuadsNV});
    allow(derivatives.computeDerivativeGroupLinear, {CapabilityComputeDerivativeGroupLinearNV});
  }
#ifdef VK_EXT_shader_replicated_composites
  allow(query<VkPhysicalDeviceShaderExpectAssumeFeatures>(
            DEVICE_STRUCTURE(SHADER_EXPECT_ASSUME_FEATURES), "VK_KHR_shader_expect_assume", 276)
            .shaderExpectAssume,
        {CapabilityExpectAssumeKHR});
  allow(query<VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT>(
            DEVICE_STRUCTURE(SHADER_REPLICATED_COMPOSITES_FEATURES_EXT),
            "VK_EXT_shader_replicated_composites", 286)
            .shaderReplicatedComposites,
        {newer::replicated_composites});
#endif
}

void Adapter::find_number_features() {
  const auto& small = query<VkPhysicalDeviceShaderFloat16Int8Features>(
      DEVICE_STRUCTURE(SHADER_FLOAT16_INT8_FEATURES), "VK_KHR_shader_float16_int8");
  allow(small.shaderFloat16, {CapabilityFloat16});
  allow(small.shaderInt8, {CapabilityInt8});
  const auto& bits16 =
      query<VkPhysicalDevice16BitStorageFeatures>(DEVICE_STRUCTURE(16BIT_STORAGE_FEATURES));
  allow(bits16.storageBuffer16BitAccess, {CapabilityStorageBuffer16BitAccess});
  allow(bits16.uniformAndStorageBuffer16BitAccess, {CapabilityUniformAndStorageBuffer16BitAccess});
  allow(bits16.storagePushConstant16, {CapabilityStoragePushConstant16});
  const auto& bits8 = query<VkPhysicalDevice8BitStorageFeatures>(
      DEVICE_STRUCTURE(8BIT_STORAGE_FEATURES), "VK_KHR_8bit_storage");
  allow(bits8.storageBuffer8BitAccess, {CapabilityStorageBuffer8BitAccess});
  allow(bits8.uniformAndStorageBuffer8BitAccess, {CapabilityUniformAndStorageBuffer8BitAccess});
  allow(bits8.storagePushConstant8, {CapabilityStoragePushConstant8});

  const auto& wide = query<VkPhysicalDeviceShaderAtomicInt64Features>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_INT64_FEATURES), "VK_KHR_shader_atomic_int64");
  allow(wide.shaderBufferInt64Atomics && wide.shaderSharedInt64Atomics, {CapabilityInt64Atomics});
  const auto& add = query<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_FLOAT_FEATURES_EXT), "VK_EXT_shader_atomic_float");
  allow(add.shaderBufferFloat32AtomicAdd && add.shaderSharedFloat32AtomicAdd,
        {CapabilityAtomicFloat32AddEXT});
  allow(add.shaderBufferFloat64AtomicAdd && add.shaderSharedFloat64AtomicAdd,
        {CapabilityAtomicFloat64AddEXT});
  const auto& order = query<VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT), "VK_EXT_shader_atomic_float2");
  allow(order.shaderBufferFloat32AtomicMinMax && order.shaderSharedFloat32AtomicMinMax,
        {CapabilityAtomicFloat32MinMaxEXT});

  allow(query<VkPhysicalDeviceShaderIntegerDotProductFeatures>(
            DEVICE_STRUCTURE(SHADER_INTEGER_DOT_PRODUCT_FEATURES),
            "VK_KHR_shader_integer_dot_product")
            .shaderIntegerDotProduct,
        {CapabilityDotProduct, CapabilityDotProductInputAll, CapabilityDotProductInput4x8Bit,
         CapabilityDotProductInput4x8BitPacked});

  use("VK_KHR_shader_float_controls");
  const auto& floats = query_properties<VkPhysicalDeviceFloatControlsProperties>(
      DEVICE_STRUCTURE(FLOAT_CONTROLS_PROPERTIES), "VK_KHR_shader_float_controls");
  const auto control = [&](Capability capability, ExecutionMode mode,
                           std::array<VkBool32, 3> by_width) {
    for (std::uint32_t i = 0; i < 3; ++i) {
      allow(by_width[i], {capability});
      if (by_width[i]) traits.float_controls.insert({mode, 16U << i});
    }
  };
  control(
      CapabilitySignedZeroInfNanPreserve, ExecutionModeSignedZeroInfNanPreserve,
      {floats.shaderSignedZeroInfNanPreserveFloat16, floats.shaderSignedZeroInfNanPreserveFloat32,
       floats.shaderSignedZeroInfNanPreserveFloat64});
  control(CapabilityDenormPreserve, ExecutionModeDenormPreserve,
          {floats.shaderDenormPreserveFloat16, floats.shaderDenormPreserveFloat32,
           floats.shaderDenormPreserveFloat64});
  control(CapabilityDenormFlushToZero, ExecutionModeDenormFlushToZero,
          {floats.shaderDenormFlushToZeroFloat16, floats.shaderDenormFlushToZeroFloat32,
           floats.shaderDenormFlushToZeroFloat64});
  control(CapabilityRoundingModeRTE, ExecutionModeRoundingModeRTE,
          {floats.shaderRoundingModeRTEFloat16, floats.shaderRoundingModeRTEFloat32,
           floats.shaderRoundingModeRTEFloat64});
  control(CapabilityRoundingModeRTZ, ExecutionModeRoundingModeRTZ,
          {floats.shaderRoundingModeRTZFloat16, floats.shaderRoundingModeRTZFloat32,
           floats.shaderRoundingModeRTZFloat64});
#ifdef VK_KHR_shader_float_controls2
  allow(query<VkPhysicalDeviceShaderFloatControls2FeaturesKHR>(
            DEVICE_STRUCTURE(SHADER_FLOAT_CONTROLS_2_FEATURES_KHR), "VK_KHR_shader_float_controls2",
            276)
            .shaderFloatControls2,
        {newer::float_controls2});
#endif
}

void Adapter::find_subgroup_features() {
  DeviceInfo& info = traits.info;
  const auto& subgroup =
      query_properties<VkPhysicalDeviceSubgroupProperties>(DEVICE_STRUCTURE(SUBGROUP_PROPERTIES));
  info.subgroup_size = info.min_subgroup_size = info.max_subgroup_size = subgroup.subgroupSize;
  // The operations' bits and their capabilities come in the same order.
  for (std::uint32_t i = 0; i <= CapabilityGroupNonUniformQuad - CapabilityGroupNonUniform; ++i) {
    allow(((subgroup.supportedOperations >> i) & 1U) != 0, {CapabilityGroupNonUniform + i});
  }
  allow(use("VK_EXT_shader_subgroup_vote"), {CapabilitySubgroupVoteKHR});
  allow(use("VK_EXT_shader_subgroup_ballot"), {CapabilitySubgroupBallotKHR});
  query<VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures>(
      DEVICE_STRUCTURE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES),
      "VK_KHR_shader_subgroup_extended_types");

  const auto& control = query<VkPhysicalDeviceSubgroupSizeControlFeatures>(
      DEVICE_STRUCTURE(SUBGROUP_SIZE_CONTROL_FEATURES), "VK_EXT_subgroup_size_control");
  const auto& sizes = query_properties<VkPhysicalDeviceSubgroupSizeControlProperties>(
      DEVICE_STRUCTURE(SUBGROUP_SIZE_CONTROL_PROPERTIES), "VK_EXT_subgroup_size_control");
  if (control.subgroupSizeControl && control.computeFullSubgroups &&
      (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) {
    info.features.insert(Feature::subgroup_size_control);
    info.min_subgroup_size = sizes.minSubgroupSize;
    info.max_subgroup_size = sizes.maxSubgroupSize;
  }
  offer(query<VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR>(
            DEVICE_STRUCTURE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR),
            "VK_KHR_shader_subgroup_uniform_control_flow")
            .shaderSubgroupUniformControlFlow,
        Feature::subgroup_uniform_control_flow);
#ifdef VK_KHR_shader_maximal_reconvergence
  offer(query<VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR>(
            DEVICE_STRUCTURE(SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR),
            "VK_KHR_shader_maximal_reconvergence", 276)
            .shaderMaximalReconvergence,
        Feature::maximal_reconvergence);
  allow(query<VkPhysicalDeviceShaderSubgroupRotateFeaturesKHR>(
            DEVICE_STRUCTURE(SHADER_SUBGROUP_ROTATE_FEATURES_KHR), "VK_KHR_shader_subgroup_rotate",
            276)
            .shaderSubgroupRotate,
        {CapabilityGroupNonUniformRotateKHR});
#endif
}

void Adapter::find_memory_features() {
  query<VkPhysicalDeviceUniformBufferStandardLayoutFeatures>(
      DEVICE_STRUCTURE(UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES),
      "VK_KHR_uniform_buffer_standard_layout");
  offer(query<VkPhysicalDeviceScalarBlockLayoutFeatures>(
            DEVICE_STRUCTURE(SCALAR_BLOCK_LAYOUT_FEATURES), "VK_EXT_scalar_block_layout")
            .scalarBlockLayout,
        Feature::scalar_layout);
  const auto& pointers =
      query<VkPhysicalDeviceVariablePointersFeatures>(DEVICE_STRUCTURE(VARIABLE_POINTERS_FEATURES));
  allow(pointers.variablePointersStorageBuffer, {CapabilityVariablePointersStorageBuffer});
  allow(pointers.variablePointers, {CapabilityVariablePointers});
  const auto& model = query<VkPhysicalDeviceVulkanMemoryModelFeatures>(
      DEVICE_STRUCTURE(VULKAN_MEMORY_MODEL_FEATURES), "VK_KHR_vulkan_memory_model");
  allow(model.vulkanMemoryModel, {CapabilityVulkanMemoryModel});
  allow(model.vulkanMemoryModelDeviceScope, {CapabilityVulkanMemoryModelDeviceScope});
  const auto& blocks = query<VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>(
      DEVICE_STRUCTURE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR),
      "VK_KHR_workgroup_memory_explicit_layout");
  allow(blocks.workgroupMemoryExplicitLayout, {CapabilityWorkgroupMemoryExplicitLayoutKHR});
  allow(blocks.workgroupMemoryExplicitLayout8BitAccess,
        {CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR});
  allow(blocks.workgroupMemoryExplicitLayout16BitAccess,
        {CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR});
  traits.zeroes_shared_memory = query<VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures>(
                                    DEVICE_STRUCTURE(ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES),
                                    "VK_KHR_zero_initialize_workgroup_memory")
                                    .shaderZeroInitializeWorkgroupMemory;

  if (!use("VK_KHR_external_memory_fd")) return;
  const VkPhysicalDeviceExternalBufferInfo buffer{.sType = DEVICE_STRUCTURE(EXTERNAL_BUFFER_INFO),
                                                  .usage = buffer_usage,
                                                  .handleType = shared_handle_type};
  VkExternalBufferProperties external{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  instance_->GetPhysicalDeviceExternalBufferProperties(handle, &buffer, &external);
  const VkExternalMemoryFeatureFlags flags =
      external.externalMemoryProperties.externalMemoryFeatures;
  offer((flags & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT) != 0, Feature::export_memory);
  offer((flags & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT) != 0, Feature::import_memory);
}

void Adapter::find_matrix_features() {
#ifdef VK_NV_cooperative_matrix2
  auto& matrix = query<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      DEVICE_STRUCTURE(COOPERATIVE_MATRIX_FEATURES_KHR), "VK_KHR_cooperative_matrix", 255);
  matrix.cooperativeMatrixRobustBufferAccess &= features->features.robustBufferAccess;
  if (!matrix.cooperativeMatrix) return;
  allow(true, {newer::cooperative_matrix});
  const auto list = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      instance_->function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  for (const auto& shape : enumerate<VkCooperativeMatrixPropertiesKHR>(
           std::bind_front(list, handle),
           {.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    if (shape.AType == VK_COMPONENT_TYPE_FLOAT16_KHR && shape.BType == shape.AType &&
        shape.CType == VK_COMPONENT_TYPE_FLOAT32_KHR && shape.ResultType == shape.CType &&
        shape.scope == VK_SCOPE_SUBGROUP_KHR) {
      traits.info.matrix_shapes.push_back({shape.MSize, shape.NSize, shape.KSize});
    }
  }
  const auto& second = query<VkPhysicalDeviceCooperativeMatrix2FeaturesNV>(
      DEVICE_STRUCTURE(COOPERATIVE_MATRIX_2_FEATURES_NV), "VK_NV_cooperative_matrix2", 300);
  allow(second.cooperativeMatrixTensorAddressing && second.cooperativeMatrixWorkgroupScope,
        {newer::matrix_tensor_addressing, newer::tensor_addressing});
  allow(second.cooperativeMatrixReductions, {newer::matrix_reductions});
  allow(second.cooperativeMatrixConversions, {newer::matrix_conversions});
  allow(second.cooperativeMatrixPerElementOperations, {newer::matrix_per_element});
  allow(second.cooperativeMatrixBlockLoads, {newer::matrix_block_loads});
#endif
}

}  // namespace crosskern::vulkan
