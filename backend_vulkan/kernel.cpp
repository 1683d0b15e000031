#include "kernel.hpp"

#include "spirv/tools.hpp"
#include "support/cache.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::vulkan {
namespace {

VkDescriptorType descriptor_type(ResourceKind kind) {
  switch (kind) {
    case ResourceKind::storage_buffer: return VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    case ResourceKind::uniform_buffer: return VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
    case ResourceKind::storage_image: return VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    case ResourceKind::sampled_image: return VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
    case ResourceKind::texture: return VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE;
    case ResourceKind::sampler: return VK_DESCRIPTOR_TYPE_SAMPLER;
    case ResourceKind::storage_texel_buffer: return VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
    case ResourceKind::sampled_texel_buffer: break;
  }
  return VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER;
}

// A module may declare only extensions that are turned on
// (VUID-VkShaderModuleCreateInfo-pCode-08742). Compilers and our own passes leave some that nothing
// uses. True if the module has changed.
bool fit_extensions(const Adapter& adapter, spirv::Module& module) {
  const std::set<std::string> declared = module.extensions;
  for (const std::string& extension : declared) {
    if (adapter.extensions.spirv.contains(extension)) continue;
    module.extensions.erase(extension);
    // The two for derivatives are the same.
    const std::string nv = "SPV_NV_compute_shader_derivatives";
    const std::string khr = "SPV_KHR_compute_shader_derivatives";
    const std::string twin = extension == nv ? khr : extension == khr ? nv : "";
    if (adapter.extensions.spirv.contains(twin)) {
      module.extensions.insert(twin);
    } else if (const auto violation = spirv::find_violation(module)) {
      support::fail(Errc::unsupported, "{}: needs {}, which {} (vulkan) lacks",
                    module.locate(violation->place), extension, adapter.traits.info.name);
    }
  }
  return module.extensions != declared;
}

std::string cache_key(const Context& vk, const backend::KernelDescription& description) {
  const DeviceInfo& info = vk.adapter.traits.info;
  std::string key = fmt::format("{} {} {} {} {}", info.name, info.driver,
                                vk.adapter.extensions.chain->features.robustBufferAccess,
                                description.subgroup_size, description.full_subgroups);
  key.append(reinterpret_cast<const char*>(vk.adapter.properties.pipelineCacheUUID), VK_UUID_SIZE);
  return key.append(support::as_text(description.spirv));
}

void store_pipeline(const Context& vk, VkPipelineCache cache, const std::string& key) {
  std::size_t size = 0;
  if (vk.GetPipelineCacheData(vk.device, cache, &size, nullptr) != VK_SUCCESS ||
      size <= sizeof(VkPipelineCacheHeaderVersionOne)) {
    return;
  }
  std::string data(size, '\0');
  if (vk.GetPipelineCacheData(vk.device, cache, &size, data.data()) == VK_SUCCESS) {
    support::cache_store("vulkan", key, data.substr(0, size));
  }
}

}  // namespace

Kernel::Kernel(const Context& vk, const backend::KernelDescription& description) {
  spirv::Module parsed = spirv::Module::parse(description.spirv, description.name);
  require_rules(vk.adapter.rules, vk.adapter.traits.info, description, parsed);
  const spirv::Words code = fit_extensions(vk.adapter, parsed) ? parsed.write() : description.spirv;

  for (const backend::Slot& slot : description.slots) {
    bindings.push_back({static_cast<std::uint32_t>(bindings.size()), descriptor_type(slot.kind),
                        slot.count, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  const VkDescriptorSetLayoutCreateInfo set_info{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = static_cast<std::uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  set_layout = CROSSKERN_VK_CREATE(vk, DescriptorSetLayout, set_info);
  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, description.push_size};
  const VkPipelineLayoutCreateInfo layout_info{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
      .setLayoutCount = 1,
      .pSetLayouts = set_layout.address(),
      .pushConstantRangeCount = push.size > 0 ? 1U : 0U,
      .pPushConstantRanges = &push};
  layout = CROSSKERN_VK_CREATE(vk, PipelineLayout, layout_info);
  const VkShaderModuleCreateInfo module_info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = code.size() * 4,
                                             .pCode = code.data()};
  const auto module = CROSSKERN_VK_CREATE(vk, ShaderModule, module_info);

  const std::string key = cache_key(vk, description);
  const std::string cached = vk.cache ? support::cache_load("vulkan", key).value_or("") : "";
  const VkPipelineCacheCreateInfo cache_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = cached.size(),
                                             .pInitialData = cached.data()};
  const auto cache = CROSSKERN_VK_CREATE(vk, PipelineCache, cache_info);

  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo size{
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize =
          required_subgroup_size(vk.adapter.rules, vk.adapter.traits.info, description, parsed)};
  VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = size.requiredSubgroupSize != 0 ? &size : nullptr,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = "main"},
      .layout = layout};
  // Matrices need it before SPIR-V 1.6 (VUID-RuntimeSpirv-OpTypeCooperativeMatrixKHR-10770).
  if (description.full_subgroups || (uses_matrices(parsed) && parsed.version < spirv::version_1_6))
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  VkPipeline made = VK_NULL_HANDLE;
  check(vk.CreateComputePipelines(vk.device, cache, 1, &info, nullptr, &made),
        "compiling " + description.name);
  pipeline = Owned<VkPipeline>(vk.device, made, vk.DestroyPipeline);
  if (vk.cache && cached.empty()) store_pipeline(vk, cache, key);
}

}  // namespace crosskern::vulkan
