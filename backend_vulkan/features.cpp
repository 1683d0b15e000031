// Turns on a device's shader features, and lists the SPIR-V that they allow.
#include "spirv/newer.hpp"
#include "support/fail.hpp"
#include "traits.hpp"

namespace crosskern::vulkan {

using namespace spv;
namespace newer = spirv::newer;

namespace {

// Robust access may rule these out (VUID-VkDeviceCreateInfo-robustBufferAccess-10247).
void drop_update_after_bind(auto& features) {
  features.descriptorBindingUniformBufferUpdateAfterBind = VK_FALSE;
  features.descriptorBindingStorageBufferUpdateAfterBind = VK_FALSE;
  features.descriptorBindingUniformTexelBufferUpdateAfterBind = VK_FALSE;
  features.descriptorBindingStorageTexelBufferUpdateAfterBind = VK_FALSE;
}

// It would forbid the scope of GLSL's plain atomics (VUID-RuntimeSpirv-vulkanMemoryModel-06265).
void drop_model_without_device_scope(auto& features) {
  features.vulkanMemoryModel &= features.vulkanMemoryModelDeviceScope;
}

}  // namespace

void Adapter::find_core_features(bool robust) {
  VkPhysicalDeviceFeatures& core = extensions.chain->features;
  if (robust) {
    extensions.features<VkPhysicalDeviceImageRobustnessFeatures>(
        DEVICE_STRUCTURE(IMAGE_ROBUSTNESS_FEATURES), "VK_EXT_image_robustness");
    extensions
        .features<VkPhysicalDeviceRobustness2FeaturesEXT>(
            DEVICE_STRUCTURE(ROBUSTNESS_2_FEATURES_EXT), "VK_EXT_robustness2")
        .nullDescriptor = VK_FALSE;
  } else {
    core.robustBufferAccess = VK_FALSE;
  }
  if (!extensions
           .features<VkPhysicalDeviceTimelineSemaphoreFeatures>(
               DEVICE_STRUCTURE(TIMELINE_SEMAPHORE_FEATURES), "VK_KHR_timeline_semaphore")
           .timelineSemaphore) {
    support::fail(Errc::no_device, "{} lacks the feature timelineSemaphore", properties.deviceName);
  }
  traits.allow(true, {CapabilityMatrix, CapabilityShader, CapabilitySampled1D, CapabilityImage1D,
                      CapabilitySampledBuffer, CapabilityImageBuffer, CapabilityImageQuery,
                      CapabilityDerivativeControl, CapabilityStorageImageExtendedFormats,
                      CapabilityDeviceGroup});
  traits.allow(core.imageCubeArray, {CapabilitySampledCubeArray, CapabilityImageCubeArray});
  traits.allow(core.shaderFloat64, {CapabilityFloat64});
  traits.allow(core.shaderInt64, {CapabilityInt64});
  traits.allow(core.shaderInt16, {CapabilityInt16});
  traits.allow(core.shaderImageGatherExtended, {CapabilityImageGatherExtended});
  traits.allow(core.shaderStorageImageReadWithoutFormat, {CapabilityStorageImageReadWithoutFormat});
  traits.allow(core.shaderStorageImageWriteWithoutFormat,
               {CapabilityStorageImageWriteWithoutFormat});
  // Mesa 22 runs these without saying so. So only what a host has left off is refused.
  const auto allow_indexing = [&](VkBool32 VkPhysicalDeviceFeatures::*feature, Capability each) {
    traits.allow(core.*feature, {each});
    if (!(core.*feature) && extensions.offered.*feature) traits.withheld_capabilities.insert(each);
  };
  using Core = VkPhysicalDeviceFeatures;
  allow_indexing(&Core::shaderUniformBufferArrayDynamicIndexing,
                 CapabilityUniformBufferArrayDynamicIndexing);
  allow_indexing(&Core::shaderSampledImageArrayDynamicIndexing,
                 CapabilitySampledImageArrayDynamicIndexing);
  allow_indexing(&Core::shaderStorageBufferArrayDynamicIndexing,
                 CapabilityStorageBufferArrayDynamicIndexing);
  allow_indexing(&Core::shaderStorageImageArrayDynamicIndexing,
                 CapabilityStorageImageArrayDynamicIndexing);

  auto& indexing = extensions.features<VkPhysicalDeviceDescriptorIndexingFeatures>(
      DEVICE_STRUCTURE(DESCRIPTOR_INDEXING_FEATURES), "VK_EXT_descriptor_indexing");
  drop_update_after_bind(indexing);
  if (extensions.core_1_2 != nullptr) drop_update_after_bind(*extensions.core_1_2);
  traits.allow(indexing.shaderStorageBufferArrayNonUniformIndexing,
               {CapabilityShaderNonUniform, CapabilityStorageBufferArrayNonUniformIndexing});
  traits.allow(indexing.shaderUniformBufferArrayNonUniformIndexing,
               {CapabilityUniformBufferArrayNonUniformIndexing});
  traits.allow(indexing.shaderSampledImageArrayNonUniformIndexing,
               {CapabilitySampledImageArrayNonUniformIndexing});
  traits.allow(indexing.shaderStorageImageArrayNonUniformIndexing,
               {CapabilityStorageImageArrayNonUniformIndexing});
  traits.allow(indexing.shaderUniformTexelBufferArrayNonUniformIndexing,
               {CapabilityUniformTexelBufferArrayNonUniformIndexing});
  traits.allow(indexing.shaderStorageTexelBufferArrayNonUniformIndexing,
               {CapabilityStorageTexelBufferArrayNonUniformIndexing});
  traits.allow(indexing.shaderUniformTexelBufferArrayDynamicIndexing,
               {CapabilityUniformTexelBufferArrayDynamicIndexing});
  traits.allow(indexing.shaderStorageTexelBufferArrayDynamicIndexing,
               {CapabilityStorageTexelBufferArrayDynamicIndexing});

  const auto& clock = extensions.features<VkPhysicalDeviceShaderClockFeaturesKHR>(
      DEVICE_STRUCTURE(SHADER_CLOCK_FEATURES_KHR), "VK_KHR_shader_clock");
  traits.allow(clock.shaderSubgroupClock, {CapabilityShaderClockKHR});
  traits.offer(clock.shaderSubgroupClock, Feature::subgroup_clock);
  traits.offer(clock.shaderDeviceClock, Feature::device_clock);

  // Compilers of HLSL leave these annotations in a module.
  extensions.use("VK_GOOGLE_decorate_string");
  extensions.use("VK_GOOGLE_hlsl_functionality1");
  extensions.use("VK_GOOGLE_user_type");

  // The two extensions share one structure.
  const bool khr = extensions.use("VK_KHR_compute_shader_derivatives", 295);
  const bool nv = extensions.use("VK_NV_compute_shader_derivatives");
  if (khr || nv) {
    const auto& derivatives =
        extensions.features<VkPhysicalDeviceComputeShaderDerivativesFeaturesNV>(
            DEVICE_STRUCTURE(COMPUTE_SHADER_DERIVATIVES_FEATURES_NV));
    traits.allow(derivatives.computeDerivativeGroupQuads,
                 {CapabilityComputeDerivativeGroupQuadsNV});
    traits.allow(derivatives.computeDerivativeGroupLinear,
                 {CapabilityComputeDerivativeGroupLinearNV});
  }
#ifdef VK_KHR_shader_expect_assume
  traits.allow(extensions
                   .features<VkPhysicalDeviceShaderExpectAssumeFeaturesKHR>(
                       DEVICE_STRUCTURE(SHADER_EXPECT_ASSUME_FEATURES_KHR),
                       "VK_KHR_shader_expect_assume", 276)
                   .shaderExpectAssume,
               {CapabilityExpectAssumeKHR});
#endif
#ifdef VK_EXT_shader_replicated_composites
  traits.allow(extensions
                   .features<VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT>(
                       DEVICE_STRUCTURE(SHADER_REPLICATED_COMPOSITES_FEATURES_EXT),
                       "VK_EXT_shader_replicated_composites", 286)
                   .shaderReplicatedComposites,
               {newer::replicated_composites});
#endif
}

void Adapter::find_number_features() {
  const auto& small = extensions.features<VkPhysicalDeviceShaderFloat16Int8Features>(
      DEVICE_STRUCTURE(SHADER_FLOAT16_INT8_FEATURES), "VK_KHR_shader_float16_int8");
  traits.allow(small.shaderFloat16, {CapabilityFloat16});
  traits.allow(small.shaderInt8, {CapabilityInt8});
#ifdef VK_KHR_shader_bfloat16
  const auto& brain = extensions.features<VkPhysicalDeviceShaderBfloat16FeaturesKHR>(
      DEVICE_STRUCTURE(SHADER_BFLOAT16_FEATURES_KHR), "VK_KHR_shader_bfloat16", 311);
  traits.allow(brain.shaderBFloat16Type, {newer::bfloat16_type});
  traits.allow(brain.shaderBFloat16DotProduct, {newer::bfloat16_dot_product});
  traits.allow(brain.shaderBFloat16CooperativeMatrix, {newer::bfloat16_matrices});
#endif
  const auto& bits16 = extensions.features<VkPhysicalDevice16BitStorageFeatures>(
      DEVICE_STRUCTURE(16BIT_STORAGE_FEATURES));
  traits.allow(bits16.storageBuffer16BitAccess, {CapabilityStorageBuffer16BitAccess});
  traits.allow(bits16.uniformAndStorageBuffer16BitAccess,
               {CapabilityUniformAndStorageBuffer16BitAccess});
  traits.allow(bits16.storagePushConstant16, {CapabilityStoragePushConstant16});
  const auto& bits8 = extensions.features<VkPhysicalDevice8BitStorageFeatures>(
      DEVICE_STRUCTURE(8BIT_STORAGE_FEATURES), "VK_KHR_8bit_storage");
  traits.allow(bits8.storageBuffer8BitAccess, {CapabilityStorageBuffer8BitAccess});
  traits.allow(bits8.uniformAndStorageBuffer8BitAccess,
               {CapabilityUniformAndStorageBuffer8BitAccess});
  traits.allow(bits8.storagePushConstant8, {CapabilityStoragePushConstant8});

  traits.allow(extensions
                   .features<VkPhysicalDeviceShaderIntegerDotProductFeatures>(
                       DEVICE_STRUCTURE(SHADER_INTEGER_DOT_PRODUCT_FEATURES),
                       "VK_KHR_shader_integer_dot_product")
                   .shaderIntegerDotProduct,
               {CapabilityDotProduct, CapabilityDotProductInputAll, CapabilityDotProductInput4x8Bit,
                CapabilityDotProductInput4x8BitPacked});

  const bool has_controls = extensions.use("VK_KHR_shader_float_controls");
  const auto floats = extensions.properties<VkPhysicalDeviceFloatControlsProperties>(
      DEVICE_STRUCTURE(FLOAT_CONTROLS_PROPERTIES), "VK_KHR_shader_float_controls");
  if (has_controls) {
    rules.denormals = static_cast<Independence>(floats.denormBehaviorIndependence);
    rules.rounding = static_cast<Independence>(floats.roundingModeIndependence);
  }
  const auto control = [&](Capability capability, ExecutionMode mode,
                           std::array<VkBool32, 3> by_width) {
    for (std::uint32_t i = 0; i < 3; ++i) {
      traits.allow(by_width[i], {capability});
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
  traits.allow(extensions
                   .features<VkPhysicalDeviceShaderFloatControls2FeaturesKHR>(
                       DEVICE_STRUCTURE(SHADER_FLOAT_CONTROLS_2_FEATURES_KHR),
                       "VK_KHR_shader_float_controls2", 276)
                   .shaderFloatControls2,
               {newer::float_controls2});
#endif
}

void Adapter::find_atomic_features() {
  // A feature promises both kinds of memory. With one, `rules` refuses the other.
  const auto allow_in = [&](bool buffers, bool shared_memory, Capability capability) {
    traits.allow(buffers && shared_memory, {capability});
    if (buffers != shared_memory) traits.partial_capabilities.insert(capability);
  };
  const auto& wide = extensions.features<VkPhysicalDeviceShaderAtomicInt64Features>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_INT64_FEATURES), "VK_KHR_shader_atomic_int64");
  allow_in(wide.shaderBufferInt64Atomics, wide.shaderSharedInt64Atomics, CapabilityInt64Atomics);
  if (wide.shaderBufferInt64Atomics) rules.int64_atomics.insert(AtomicMemory::buffer);
  if (wide.shaderSharedInt64Atomics) rules.int64_atomics.insert(AtomicMemory::shared);
  const auto& one = extensions.features<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_FLOAT_FEATURES_EXT), "VK_EXT_shader_atomic_float");
  allow_in(one.shaderBufferFloat32AtomicAdd, one.shaderSharedFloat32AtomicAdd,
           CapabilityAtomicFloat32AddEXT);
  allow_in(one.shaderBufferFloat64AtomicAdd, one.shaderSharedFloat64AtomicAdd,
           CapabilityAtomicFloat64AddEXT);
  const auto& two = extensions.features<VkPhysicalDeviceShaderAtomicFloat2FeaturesEXT>(
      DEVICE_STRUCTURE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT), "VK_EXT_shader_atomic_float2");
  allow_in(two.shaderBufferFloat32AtomicMinMax, two.shaderSharedFloat32AtomicMinMax,
           CapabilityAtomicFloat32MinMaxEXT);

  const auto note = [&](AtomicMemory where, std::uint32_t width, std::array<VkBool32, 3> by_kind) {
    for (std::size_t i = 0; i < by_kind.size(); ++i) {
      if (by_kind[i]) rules.float_atomics.insert({where, width, static_cast<FloatAtomic>(i)});
    }
  };
  using enum AtomicMemory;
  note(buffer, 16, {two.shaderBufferFloat16Atomics});
  note(shared, 16, {two.shaderSharedFloat16Atomics});
  note(buffer, 32,
       {one.shaderBufferFloat32Atomics, one.shaderBufferFloat32AtomicAdd,
        two.shaderBufferFloat32AtomicMinMax});
  note(shared, 32,
       {one.shaderSharedFloat32Atomics, one.shaderSharedFloat32AtomicAdd,
        two.shaderSharedFloat32AtomicMinMax});
  note(image, 32,
       {one.shaderImageFloat32Atomics, one.shaderImageFloat32AtomicAdd,
        two.shaderImageFloat32AtomicMinMax});
  note(buffer, 64, {one.shaderBufferFloat64Atomics, one.shaderBufferFloat64AtomicAdd});
  note(shared, 64, {one.shaderSharedFloat64Atomics, one.shaderSharedFloat64AtomicAdd});
}

void Adapter::find_subgroup_features() {
  DeviceInfo& info = traits.info;
  const auto subgroup = extensions.properties<VkPhysicalDeviceSubgroupProperties>(
      DEVICE_STRUCTURE(SUBGROUP_PROPERTIES));
  info.subgroup_size = info.min_subgroup_size = info.max_subgroup_size = subgroup.subgroupSize;
  // The operations' bits and their capabilities come in the same order.
  for (std::uint32_t i = 0; i <= CapabilityGroupNonUniformQuad - CapabilityGroupNonUniform; ++i) {
    traits.allow(((subgroup.supportedOperations >> i) & 1U) != 0, {CapabilityGroupNonUniform + i});
  }
  traits.allow(extensions.use("VK_EXT_shader_subgroup_vote"), {CapabilitySubgroupVoteKHR});
  traits.allow(extensions.use("VK_EXT_shader_subgroup_ballot"), {CapabilitySubgroupBallotKHR});
  rules.dynamic_broadcast =
      extensions.core_1_2 != nullptr && extensions.core_1_2->subgroupBroadcastDynamicId;
  rules.subgroup_extended_types =
      extensions
          .features<VkPhysicalDeviceShaderSubgroupExtendedTypesFeatures>(
              DEVICE_STRUCTURE(SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES),
              "VK_KHR_shader_subgroup_extended_types")
          .shaderSubgroupExtendedTypes;

  const auto& control = extensions.features<VkPhysicalDeviceSubgroupSizeControlFeatures>(
      DEVICE_STRUCTURE(SUBGROUP_SIZE_CONTROL_FEATURES), "VK_EXT_subgroup_size_control");
  const auto sizes = extensions.properties<VkPhysicalDeviceSubgroupSizeControlProperties>(
      DEVICE_STRUCTURE(SUBGROUP_SIZE_CONTROL_PROPERTIES), "VK_EXT_subgroup_size_control");
  has_full_subgroups_ = control.computeFullSubgroups;
  rules.most_subgroups = sizes.maxComputeWorkgroupSubgroups;
  if (control.subgroupSizeControl && control.computeFullSubgroups &&
      (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0) {
    info.features.insert(Feature::subgroup_size_control);
    info.min_subgroup_size = sizes.minSubgroupSize;
    info.max_subgroup_size = sizes.maxSubgroupSize;
  }
  traits.offer(extensions
                   .features<VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR>(
                       DEVICE_STRUCTURE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR),
                       "VK_KHR_shader_subgroup_uniform_control_flow")
                   .shaderSubgroupUniformControlFlow,
               Feature::subgroup_uniform_control_flow);
#ifdef VK_KHR_shader_maximal_reconvergence
  traits.offer(extensions
                   .features<VkPhysicalDeviceShaderMaximalReconvergenceFeaturesKHR>(
                       DEVICE_STRUCTURE(SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR),
                       "VK_KHR_shader_maximal_reconvergence", 276)
                   .shaderMaximalReconvergence,
               Feature::maximal_reconvergence);
  const auto& rotate = extensions.features<VkPhysicalDeviceShaderSubgroupRotateFeaturesKHR>(
      DEVICE_STRUCTURE(SHADER_SUBGROUP_ROTATE_FEATURES_KHR), "VK_KHR_shader_subgroup_rotate", 276);
  traits.allow(rotate.shaderSubgroupRotate, {CapabilityGroupNonUniformRotateKHR});
  rules.clustered_rotate = rotate.shaderSubgroupRotateClustered;
#endif
}

void Adapter::find_memory_features() {
  const auto& uniform = extensions.features<VkPhysicalDeviceUniformBufferStandardLayoutFeatures>(
      DEVICE_STRUCTURE(UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES),
      "VK_KHR_uniform_buffer_standard_layout");
  const auto& scalar = extensions.features<VkPhysicalDeviceScalarBlockLayoutFeatures>(
      DEVICE_STRUCTURE(SCALAR_BLOCK_LAYOUT_FEATURES), "VK_EXT_scalar_block_layout");
  traits.offer(scalar.scalarBlockLayout, Feature::scalar_layout);
  rules.std430_uniform_blocks = uniform.uniformBufferStandardLayout || scalar.scalarBlockLayout;
  const auto& pointers = extensions.features<VkPhysicalDeviceVariablePointersFeatures>(
      DEVICE_STRUCTURE(VARIABLE_POINTERS_FEATURES));
  traits.allow(pointers.variablePointersStorageBuffer, {CapabilityVariablePointersStorageBuffer});
  traits.allow(pointers.variablePointers, {CapabilityVariablePointers});
  auto& model = extensions.features<VkPhysicalDeviceVulkanMemoryModelFeatures>(
      DEVICE_STRUCTURE(VULKAN_MEMORY_MODEL_FEATURES), "VK_KHR_vulkan_memory_model");
  drop_model_without_device_scope(model);
  if (extensions.core_1_2 != nullptr) drop_model_without_device_scope(*extensions.core_1_2);
  traits.allow(model.vulkanMemoryModel, {CapabilityVulkanMemoryModel});
  traits.allow(model.vulkanMemoryModelDeviceScope, {CapabilityVulkanMemoryModelDeviceScope});
  const auto& blocks =
      extensions.features<VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR>(
          DEVICE_STRUCTURE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR),
          "VK_KHR_workgroup_memory_explicit_layout");
  rules.scalar_shared_blocks = blocks.workgroupMemoryExplicitLayoutScalarBlockLayout;
  traits.allow(blocks.workgroupMemoryExplicitLayout, {CapabilityWorkgroupMemoryExplicitLayoutKHR});
  traits.allow(blocks.workgroupMemoryExplicitLayout8BitAccess,
               {CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR});
  traits.allow(blocks.workgroupMemoryExplicitLayout16BitAccess,
               {CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR});
  traits.zeroes_shared_memory =
      extensions
          .features<VkPhysicalDeviceZeroInitializeWorkgroupMemoryFeatures>(
              DEVICE_STRUCTURE(ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES),
              "VK_KHR_zero_initialize_workgroup_memory")
          .shaderZeroInitializeWorkgroupMemory;
}

}  // namespace crosskern::vulkan
