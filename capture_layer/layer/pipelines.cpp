// Follows compute pipelines and shader objects, and a command buffer's choice of one with its push
// constants.
#include <cstring>

#include "capture_layer/layer/device.hpp"

namespace crosskern::capture {
namespace {

using Allocator = const VkAllocationCallbacks*;

std::vector<std::uint32_t> words_of(const void* code, std::size_t size) {
  const auto* first = static_cast<const std::uint32_t*>(code);
  return {first, first + size / 4};
}

std::shared_ptr<Program> make_program(const Device& d, Pipeline pipeline, const char* entry,
                                      const VkSpecializationInfo* given, const void* chain) {
  pipeline.entry = entry;
  pipeline.device = d.name;
  pipeline.device_subgroup_size = d.subgroup_size;
  for (std::uint32_t i = 0; given != nullptr && i < given->mapEntryCount; ++i) {
    const VkSpecializationMapEntry& constant = given->pMapEntries[i];
    const std::byte* first = static_cast<const std::byte*>(given->pData) + constant.offset;
    pipeline.constants.push_back({constant.constantID, {first, first + constant.size}});
  }
  if (const auto* size = find_in_chain<VkPipelineShaderStageRequiredSubgroupSizeCreateInfo>(
          chain, VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO))
    pipeline.required_subgroup_size = size->requiredSubgroupSize;
  return std::make_shared<Program>(Program{std::move(pipeline)});
}

VkResult create_module(VkDevice device, const VkShaderModuleCreateInfo* info, Allocator allocator,
                       VkShaderModule* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_module)(device, info, allocator, out);
  const auto lock = lock_layer();
  if (result == VK_SUCCESS) d.modules[*out] = {.words = words_of(info->pCode, info->codeSize)};
  return result;
}

// Some of the pipelines may have been made even if the call fails.
VkResult create_pipelines(VkDevice device, VkPipelineCache cache, std::uint32_t count,
                          const VkComputePipelineCreateInfo* infos, Allocator allocator,
                          VkPipeline* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_pipelines)(device, cache, count, infos, allocator, out);
  const auto lock = lock_layer();
  for (std::uint32_t i = 0; i < count; ++i) {
    if (out[i] == VK_NULL_HANDLE) continue;
    const VkPipelineShaderStageCreateInfo& stage = infos[i].stage;
    Pipeline pipeline = lookup(d.modules, stage.module);
    const auto* own = find_in_chain<VkShaderModuleCreateInfo>(
        stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
    if (own != nullptr && stage.module == VK_NULL_HANDLE)
      pipeline.words = words_of(own->pCode, own->codeSize);
    pipeline.full_subgroups =
        (stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT) != 0;
    d.pipelines[out[i]] =
        make_program(d, std::move(pipeline), stage.pName, stage.pSpecializationInfo, stage.pNext);
  }
  return result;
}

VkResult create_shaders(VkDevice device, std::uint32_t count, const newer::ShaderInfo* infos,
                        Allocator allocator, newer::Shader* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_shaders)(device, count, infos, allocator, out);
  const auto lock = lock_layer();
  for (std::uint32_t i = 0; i < count; ++i) {
    const newer::ShaderInfo& info = infos[i];
    if (out[i] == nullptr || info.stage != VK_SHADER_STAGE_COMPUTE_BIT) continue;
    Pipeline pipeline{.full_subgroups = (info.flags & newer::shader_has_full_subgroups) != 0};
    const bool is_spirv = info.code_type == newer::spirv_code;
    if (is_spirv) pipeline.words = words_of(info.code, info.code_size);
    d.shaders[out[i]] = make_program(d, std::move(pipeline), is_spirv ? info.entry : "",
                                     info.specialization, info.next);
  }
  return result;
}

VkResult set_name(VkDevice device, const VkDebugUtilsObjectNameInfoEXT* info) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer(); info->pObjectName != nullptr && *info->pObjectName != '\0') {
    const auto find = [&]<class Map>(Map& map, std::int32_t type) {
      const auto found = map.find(reinterpret_cast<typename Map::key_type>(info->objectHandle));
      return info->objectType == type && found != map.end() ? &found->second : nullptr;
    };
    if (auto* module = find(d.modules, VK_OBJECT_TYPE_SHADER_MODULE))
      module->name = info->pObjectName;
    for (auto* program :
         {find(d.pipelines, VK_OBJECT_TYPE_PIPELINE), find(d.shaders, newer::shader_object_type)}) {
      if (program != nullptr) (*program)->pipeline.name = info->pObjectName;
    }
  }
  return d.next(set_name)(device, info);
}

void bind_pipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
  Device& d = device_of(commands);
  d.next(bind_pipeline)(commands, point, pipeline);
  if (point != VK_PIPELINE_BIND_POINT_COMPUTE) return;
  const auto lock = lock_layer();
  d.commands[commands].program = lookup(d.pipelines, pipeline);
}

void bind_shaders(VkCommandBuffer commands, std::uint32_t count,
                  const VkShaderStageFlagBits* stages, const newer::Shader* shaders) {
  Device& d = device_of(commands);
  d.next(bind_shaders)(commands, count, stages, shaders);
  const auto lock = lock_layer();
  for (std::uint32_t i = 0; i < count; ++i) {
    if (stages[i] == VK_SHADER_STAGE_COMPUTE_BIT)
      d.commands[commands].program = shaders != nullptr ? lookup(d.shaders, shaders[i]) : nullptr;
  }
}

void note_constants(Device& d, VkCommandBuffer commands, const newer::PushConstants& info) {
  if ((info.stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0 || info.size == 0) return;
  const auto lock = lock_layer();
  Bytes& push = d.commands[commands].push;
  push.resize(std::max<std::size_t>(push.size(), info.offset + info.size));
  std::memcpy(&push[info.offset], info.values, info.size);
}

void push_constants(VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
                    std::uint32_t offset, std::uint32_t size, const void* values) {
  Device& d = device_of(commands);
  d.next(push_constants)(commands, layout, stages, offset, size, values);
  note_constants(d, commands, {{}, nullptr, layout, stages, offset, size, values});
}

void push_constants2(VkCommandBuffer commands, const newer::PushConstants* info) {
  Device& d = device_of(commands);
  d.next(push_constants2)(commands, info);
  note_constants(d, commands, *info);
}

}  // namespace

std::vector<Hook> pipeline_hooks() {
  return {{"vkCreateShaderModule", create_module},
          {"vkDestroyShaderModule", destroy<&Device::modules, VkShaderModule>},
          {"vkCreateComputePipelines", create_pipelines},
          {"vkDestroyPipeline", destroy<&Device::pipelines, VkPipeline>},
          {"vkCreateShadersEXT", create_shaders},
          {"vkDestroyShaderEXT", destroy<&Device::shaders, newer::Shader>},
          {"vkSetDebugUtilsObjectNameEXT", set_name},
          {"vkCmdBindPipeline", bind_pipeline},
          {"vkCmdBindShadersEXT", bind_shaders},
          {"vkCmdPushConstants", push_constants},
          {"vkCmdPushConstants2", push_constants2}};
}

}  // namespace crosskern::capture
