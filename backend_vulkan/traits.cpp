#include "traits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "backend/quirks.hpp"
#include "formats.hpp"
#include "spirv/module.hpp"
#include "support/fail.hpp"
#include "support/names.hpp"

namespace crosskern::vulkan {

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

Adapter::Adapter(const Instance& instance, VkPhysicalDevice physical, bool robust,
                 const VulkanHost* host)
    : handle(physical),
      extensions(instance, physical, host != nullptr ? host->create_info : nullptr) {
  instance.GetPhysicalDeviceProperties(handle, &properties);
  instance.GetPhysicalDeviceMemoryProperties(handle, &memory);
  find_identity();
  find_limits();
  find_queue(instance, host);
  find_formats(instance);
  find_sharing(instance);
  find_core_features(robust);
  find_number_features();
  find_atomic_features();
  find_subgroup_features();
  find_memory_features();
  find_matrix_features(instance);
  backend::find_quirks(traits.info);
}

void Adapter::find_identity() {
  DeviceInfo& info = traits.info;
  const std::uint32_t version = properties.apiVersion;
  info.backend = Backend::vulkan;
  info.name = properties.deviceName;
  info.extensions = extensions.listed;
  info.api_version = fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(version),
                                 VK_API_VERSION_MINOR(version), VK_API_VERSION_PATCH(version));
  info.software = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;
  traits.discrete = properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  const auto driver = extensions.properties<VkPhysicalDeviceDriverProperties>(
      DEVICE_STRUCTURE(DRIVER_PROPERTIES), "VK_KHR_driver_properties");
  info.driver = driver.driverID != 0 ? fmt::format("{} {}", driver.driverName, driver.driverInfo)
                                     : fmt::format("{:#x}", properties.driverVersion);
  const auto ids =
      extensions.properties<VkPhysicalDeviceIDProperties>(DEVICE_STRUCTURE(ID_PROPERTIES));
  for (const std::uint8_t byte : ids.deviceUUID) info.uuid += fmt::format("{:02x}", byte);
  std::ranges::copy(ids.driverUUID, traits.driver_uuid.begin());

  const auto nvidia = extensions.properties<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
      DEVICE_STRUCTURE(SHADER_SM_BUILTINS_PROPERTIES_NV), "VK_NV_shader_sm_builtins");
  const auto amd = extensions.properties<VkPhysicalDeviceShaderCoreProperties2AMD>(
      DEVICE_STRUCTURE(SHADER_CORE_PROPERTIES_2_AMD), "VK_AMD_shader_core_properties2");
  info.compute_units = std::max(nvidia.shaderSMCount, amd.activeComputeUnitCount);

  traits.spirv_version =
      extensions.use("VK_KHR_spirv_1_4") ? spirv::version_1_4 : spirv::version_1_3;
  if (extensions.version >= VK_API_VERSION_1_2) traits.spirv_version = spirv::version_1_5;
  if (extensions.version >= VK_API_VERSION_1_3) traits.spirv_version = spirv::version_1_6;
}

void Adapter::find_limits() {
  const VkPhysicalDeviceLimits& from = properties.limits;
  Limits& to = traits.info.limits;
  std::ranges::copy(from.maxComputeWorkGroupCount, to.group_count.begin());
  std::ranges::copy(from.maxComputeWorkGroupSize, to.group_size.begin());
  to.group_invocations = from.maxComputeWorkGroupInvocations;
  to.shared_memory = from.maxComputeSharedMemorySize;
  to.push_constants = from.maxPushConstantsSize;
  const auto sizes = extensions.properties<VkPhysicalDeviceMaintenance3Properties>(
      DEVICE_STRUCTURE(MAINTENANCE_3_PROPERTIES));
  const auto heaps = std::span(memory.memoryHeaps, memory.memoryHeapCount);
  to.buffer_size = std::min(sizes.maxMemoryAllocationSize,
                            std::ranges::max(heaps, {}, &VkMemoryHeap::size).size);
  // VUID-VkBufferCreateInfo-size-06409
  const auto buffers = extensions.properties<VkPhysicalDeviceMaintenance4Properties>(
      DEVICE_STRUCTURE(MAINTENANCE_4_PROPERTIES), "VK_KHR_maintenance4");
  if (buffers.maxBufferSize != 0)
    to.buffer_size = std::min(to.buffer_size, buffers.maxBufferSize - import_slack);
  to.buffer_size -= to.buffer_size % 16;
  to.storage_range = from.maxStorageBufferRange;
  to.uniform_range = from.maxUniformBufferRange;
  to.texel_count = from.maxTexelBufferElements;
  to.storage_alignment = static_cast<std::uint32_t>(from.minStorageBufferOffsetAlignment);
  to.uniform_alignment =
      std::max(static_cast<std::uint32_t>(from.minUniformBufferOffsetAlignment), 16U);
  to.texel_alignment = static_cast<std::uint32_t>(from.minTexelBufferOffsetAlignment);
  to.image_size = {from.maxImageDimension1D, from.maxImageDimension2D, from.maxImageDimension3D};
  to.image_layers = from.maxImageArrayLayers;
  // A kernel is one stage with one set, so the limits of both apply.
  to.storage_buffers =
      std::min(from.maxPerStageDescriptorStorageBuffers, from.maxDescriptorSetStorageBuffers);
  to.uniform_buffers =
      std::min(from.maxPerStageDescriptorUniformBuffers, from.maxDescriptorSetUniformBuffers);
  to.storage_images =
      std::min(from.maxPerStageDescriptorStorageImages, from.maxDescriptorSetStorageImages);
  to.sampled_images =
      std::min({from.maxPerStageDescriptorSampledImages, from.maxPerStageDescriptorSamplers,
                from.maxDescriptorSetSampledImages, from.maxDescriptorSetSamplers});
  rules.most_descriptors = std::min(from.maxPerStageResources, sizes.maxPerSetDescriptors);
}

void Adapter::find_queue(const Instance& instance, const VulkanHost* host) {
  const auto families = enumerate<VkQueueFamilyProperties>(
      std::bind_front(instance.GetPhysicalDeviceQueueFamilyProperties, handle));
  const auto computes = [](const auto& each) {
    return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0;
  };
  queue_family =
      host != nullptr
          ? host->queue_family
          : static_cast<std::uint32_t>(std::ranges::find_if(families, computes) - families.begin());
  if (queue_family >= families.size() || !computes(families[queue_family])) {
    support::fail(Errc::no_device, "{} has no compute queue{}", properties.deviceName,
                  host != nullptr ? fmt::format(" in family {}", queue_family) : "");
  }
  const VkQueueFamilyProperties* family = &families[queue_family];
  has_graphics_ = (family->queueFlags & VK_QUEUE_GRAPHICS_BIT) != 0;
  timestamp_bits = family->timestampValidBits;
  traits.offer(timestamp_bits > 0, Feature::timestamps);
}

void Adapter::find_formats(const Instance& instance) {
  for (const Format each : support::enumerators<Format>()) {
    std::uint8_t& supported = traits.formats[each];
    VkFormatProperties format{};
    instance.GetPhysicalDeviceFormatProperties(handle, native(each), &format);
    const auto add = [&](VkFormatFeatureFlags flags, VkFormatFeatureFlags bits,
                         std::uint8_t support) {
      if ((flags & bits) == bits) supported |= support;
    };
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, backend::can_sample);
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT,
        backend::can_filter);
    add(format.optimalTilingFeatures, VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, backend::can_store);
    // Buffers have both usages, so a view needs both features
    // (VUID-VkBufferViewCreateInfo-format-08778, -08779).
    add(format.bufferFeatures,
        VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT | VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT,
        backend::can_sample_texels | backend::can_store_texels);
    // Only a graphics queue can clear depths, or copy to them.
    supported &= describe(each).depth && !has_graphics_ ? 0 : backend::possible_support(each);
  }
}

void Adapter::find_sharing(const Instance& instance) {
  if (!extensions.use("VK_KHR_external_memory_fd")) return;
  const VkPhysicalDeviceExternalBufferInfo buffer{.sType = DEVICE_STRUCTURE(EXTERNAL_BUFFER_INFO),
                                                  .usage = buffer_usage,
                                                  .handleType = shared_handle_type};
  VkExternalBufferProperties external{.sType = VK_STRUCTURE_TYPE_EXTERNAL_BUFFER_PROPERTIES};
  instance.GetPhysicalDeviceExternalBufferProperties(handle, &buffer, &external);
  const VkExternalMemoryFeatureFlags flags =
      external.externalMemoryProperties.externalMemoryFeatures;
  traits.offer((flags & VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT) != 0, Feature::export_memory);
  traits.offer((flags & VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT) != 0, Feature::import_memory);

  if (!extensions.use("VK_KHR_external_semaphore_fd")) return;
  const VkPhysicalDeviceExternalSemaphoreInfo semaphore{
      .sType = DEVICE_STRUCTURE(EXTERNAL_SEMAPHORE_INFO), .handleType = shared_semaphore_type};
  VkExternalSemaphoreProperties offered{.sType = VK_STRUCTURE_TYPE_EXTERNAL_SEMAPHORE_PROPERTIES};
  instance.GetPhysicalDeviceExternalSemaphoreProperties(handle, &semaphore, &offered);
  exports_semaphores =
      (offered.externalSemaphoreFeatures & VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT) != 0;
}

}  // namespace crosskern::vulkan
