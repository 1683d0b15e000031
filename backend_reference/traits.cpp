// What the reference backend offers: all that the executor runs, within a large GPU's limits.
#include "backend_reference/traits.hpp"

#include <thread>

#include "backend_reference/executor.hpp"
#include "spirv/module.hpp"
#include "spirv/newer.hpp"
#include "support/names.hpp"

namespace crosskern::reference {
namespace {

constexpr Limits limits{.group_count = {0x7fffffff, 65535, 65535},
                        .group_size = {1024, 1024, 1024},
                        .group_invocations = 1024,
                        .shared_memory = 65536,
                        .push_constants = 256,
                        .buffer_size = 0xffffffff,
                        .storage_range = 0xffffffff,
                        .uniform_range = 65536,
                        .texel_count = 1U << 27U,
                        .storage_alignment = 4,
                        .uniform_alignment = 16,
                        .texel_alignment = 16,
                        .image_size = {16384, 16384, 2048},
                        .storage_buffers = 1024,
                        .uniform_buffers = 1024,
                        .storage_images = 1024,
                        .sampled_images = 1024,
                        .image_layers = 2048};

void allow_capabilities(backend::Traits& traits) {
  using namespace spv;
  const auto allow_range = [&](Capability first, Capability last) {
    for (std::uint32_t each = first; each <= last; ++each) traits.capabilities.insert(each);
  };
  allow_range(CapabilityUniformBufferArrayDynamicIndexing,
              CapabilityStorageImageArrayDynamicIndexing);
  allow_range(CapabilitySampled1D, CapabilityImage1D);
  traits.allow(true, {CapabilitySampledCubeArray, CapabilityImageCubeArray});
  allow_range(CapabilitySampledBuffer, CapabilityImageBuffer);
  allow_range(CapabilityStorageImageExtendedFormats, CapabilityDerivativeControl);
  allow_range(CapabilityStorageImageReadWithoutFormat, CapabilityStorageImageWriteWithoutFormat);
  allow_range(CapabilityGroupNonUniform, CapabilityGroupNonUniformQuad);
  allow_range(CapabilityWorkgroupMemoryExplicitLayoutKHR,
              CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
  allow_range(CapabilityStorageBuffer16BitAccess, CapabilityStoragePushConstant16);
  allow_range(CapabilityVariablePointersStorageBuffer, CapabilityVariablePointers);
  allow_range(CapabilityStorageBuffer8BitAccess, CapabilityStoragePushConstant8);
  allow_range(CapabilityDenormPreserve, CapabilityRoundingModeRTZ);
  allow_range(CapabilityShaderNonUniform, CapabilityStorageTexelBufferArrayNonUniformIndexing);
  allow_range(CapabilityVulkanMemoryModel, CapabilityVulkanMemoryModelDeviceScope);
  allow_range(CapabilityAtomicFloat32MinMaxEXT, CapabilityAtomicFloat64MinMaxEXT);
  allow_range(CapabilityDotProductInputAll, CapabilityDotProduct);
  allow_range(CapabilityAtomicFloat32AddEXT, CapabilityAtomicFloat64AddEXT);
  traits.allow(true, {CapabilityMatrix,
                      CapabilityShader,
                      CapabilityFloat16,
                      CapabilityFloat64,
                      CapabilityInt8,
                      CapabilityInt16,
                      CapabilityInt64,
                      CapabilityInt64Atomics,
                      CapabilityImageGatherExtended,
                      CapabilitySubgroupBallotKHR,
                      CapabilitySubgroupVoteKHR,
                      CapabilityGroupNonUniformRotateKHR,
                      CapabilityDeviceGroup,
                      CapabilityShaderClockKHR,
                      CapabilityExpectAssumeKHR,
                      CapabilityAtomicFloat16AddEXT,
                      CapabilityAtomicFloat16MinMaxEXT,
                      CapabilityComputeDerivativeGroupQuadsNV,
                      CapabilityComputeDerivativeGroupLinearNV,
                      spirv::newer::bfloat16_type,
                      spirv::newer::bfloat16_dot_product,
                      spirv::newer::bfloat16_matrices,
                      spirv::newer::cooperative_matrix,
                      spirv::newer::replicated_composites});
  for (std::uint32_t mode = ExecutionModeDenormPreserve; mode <= ExecutionModeRoundingModeRTZ;
       ++mode) {
    for (const std::uint32_t width : {16, 32, 64}) traits.float_controls.emplace(mode, width);
  }
  traits.float_controls.erase({ExecutionModeRoundingModeRTZ, 64});
}

}  // namespace

backend::Traits make_traits() {
  backend::Traits traits{.info = {.backend = Backend::reference,
                                  .name = "reference",
                                  .driver = "crosskern " + std::string(version()),
                                  .api_version = "SPIR-V 1.6",
                                  .software = true,
                                  .compute_units = std::thread::hardware_concurrency(),
                                  .subgroup_size = default_subgroup_size,
                                  .min_subgroup_size = 4,
                                  .max_subgroup_size = 128,
                                  .matrix_shapes = {{16, 16, 16}, {16, 8, 16}, {8, 8, 8}},
                                  .limits = limits},
                         .spirv_version = spirv::version_1_6,
                         .zeroes_shared_memory = true};
  allow_capabilities(traits);
  traits.info.features = {Feature::subgroup_size_control,
                          Feature::subgroup_uniform_control_flow,
                          Feature::maximal_reconvergence,
                          Feature::scalar_layout,
                          Feature::subgroup_clock,
                          Feature::device_clock,
                          Feature::timestamps};
  for (const Format format : support::enumerators<Format>())
    traits.formats[format] = backend::possible_support(format);
  return traits;
}

}  // namespace crosskern::reference
