// Follows what descriptor sets hold, and which sets a command buffer has for compute work.
#include <cstring>

#include "capture_layer/layer/device.hpp"

namespace crosskern::capture {
namespace {

using Allocator = const VkAllocationCallbacks*;
using Position = std::pair<std::uint32_t, std::uint32_t>;

constexpr VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;

bool has_sampler(VkDescriptorType type) {
  return type <= VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER;
}
bool has_image_info(VkDescriptorType type) { return type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE; }
bool has_texels(VkDescriptorType type) {
  return type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER ||
         type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER;
}
bool is_followed(VkDescriptorType type) {
  return type <= VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC;
}

VkResult create_set_layout(VkDevice device, const VkDescriptorSetLayoutCreateInfo* info,
                           Allocator allocator, VkDescriptorSetLayout* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_set_layout)(device, info, allocator, out);
  if (result != VK_SUCCESS) return result;
  const auto* flags = find_in_chain<VkDescriptorSetLayoutBindingFlagsCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_BINDING_FLAGS_CREATE_INFO);
  constexpr VkFlags late = VK_DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT |
                           VK_DESCRIPTOR_BINDING_UPDATE_UNUSED_WHILE_PENDING_BIT;
  const auto lock = lock_layer();
  SetLayout layout;
  for (std::uint32_t i = 0; i < info->bindingCount; ++i) {
    const VkDescriptorSetLayoutBinding& given = info->pBindings[i];
    Binding& binding = layout[given.binding] = {
        given.descriptorType, given.descriptorCount,
        flags != nullptr && i < flags->bindingCount && (flags->pBindingFlags[i] & late) != 0};
    if (!has_sampler(binding.type) || given.pImmutableSamplers == nullptr) continue;
    for (VkSampler sampler : std::span(given.pImmutableSamplers, binding.count))
      binding.immutable_samplers.push_back(lookup(d.samplers, sampler));
  }
  d.set_layouts[*out] = std::make_shared<const SetLayout>(std::move(layout));
  return result;
}

VkResult create_layout(VkDevice device, const VkPipelineLayoutCreateInfo* info, Allocator allocator,
                       VkPipelineLayout* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_layout)(device, info, allocator, out);
  if (result != VK_SUCCESS) return result;
  const auto lock = lock_layer();
  auto& sets = d.layouts[*out] = {};
  for (VkDescriptorSetLayout set : std::span(info->pSetLayouts, info->setLayoutCount))
    sets.push_back(lookup(d.set_layouts, set));
  return result;
}

VkResult allocate_sets(VkDevice device, const VkDescriptorSetAllocateInfo* info,
                       VkDescriptorSet* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(allocate_sets)(device, info, out);
  const auto lock = lock_layer();
  for (std::uint32_t i = 0; result == VK_SUCCESS && i < info->descriptorSetCount; ++i) {
    if (const auto layout = lookup(d.set_layouts, info->pSetLayouts[i]))
      d.sets[out[i]] = std::make_shared<Set>(Set{layout, info->descriptorPool});
  }
  return result;
}

VkResult free_sets(VkDevice device, VkDescriptorPool pool, std::uint32_t count,
                   const VkDescriptorSet* sets) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer()) {
    for (VkDescriptorSet set : std::span(sets, count)) d.sets.erase(set);
  }
  return d.next(free_sets)(device, pool, count, sets);
}

/// For resetting a pool and for destroying it.
template <class Result, class Last>
Result empty_pool(VkDevice device, VkDescriptorPool pool, Last last) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer())
    std::erase_if(d.sets, [&](const auto& entry) { return entry.second->pool == pool; });
  return d.next(empty_pool<Result, Last>)(device, pool, last);
}

// An update that runs past the end of a binding goes on in the next.
Position position_in(const Set& set, std::uint32_t binding, std::uint32_t index) {
  auto at = set.layout->lower_bound(binding);
  for (; at != set.layout->end() && index >= at->second.count; ++at) index -= at->second.count;
  return {at != set.layout->end() ? at->first : binding, index};
}

Element read_element(const Device& d, VkDescriptorType type, const char* data) {
  const auto load = [&]<class T>(T value) {
    std::memcpy(&value, data, sizeof(T));
    return value;
  };
  if (has_texels(type)) return lookup(d.buffer_views, load(VkBufferView{}));
  if (!has_image_info(type)) {
    const auto info = load(VkDescriptorBufferInfo{});
    return {lookup(d.buffers, info.buffer), info.offset, info.range};
  }
  const auto info = load(VkDescriptorImageInfo{});
  Element element =
      type == VK_DESCRIPTOR_TYPE_SAMPLER ? Element{} : lookup(d.image_views, info.imageView);
  element.layout = info.imageLayout;
  if (has_sampler(type)) element.sampler = lookup(d.samplers, info.sampler);
  return element;
}

void write(const Device& d, Set* set, const VkDescriptorUpdateTemplateEntry& entry,
           const void* data) {
  if (set == nullptr || !is_followed(entry.descriptorType)) return;
  for (std::uint32_t i = 0; i < entry.descriptorCount; ++i) {
    set->elements[position_in(*set, entry.dstBinding, entry.dstArrayElement + i)] = read_element(
        d, entry.descriptorType, static_cast<const char*>(data) + entry.offset + i * entry.stride);
  }
}

void write(const Device& d, Set* set, const VkWriteDescriptorSet& given) {
  const auto from = [&](const auto* data) {
    write(d, set,
          {given.dstBinding, given.dstArrayElement, given.descriptorCount, given.descriptorType, 0,
           sizeof(decltype(*data))},
          data);
  };
  has_texels(given.descriptorType)       ? from(given.pTexelBufferView)
  : has_image_info(given.descriptorType) ? from(given.pImageInfo)
                                         : from(given.pBufferInfo);
}

void update_sets(VkDevice device, std::uint32_t write_count, const VkWriteDescriptorSet* writes,
                 std::uint32_t copy_count, const VkCopyDescriptorSet* copies) {
  Device& d = device_of(device);
  d.next(update_sets)(device, write_count, writes, copy_count, copies);
  const auto lock = lock_layer();
  for (const VkWriteDescriptorSet& each : std::span(writes, write_count))
    write(d, lookup(d.sets, each.dstSet).get(), each);
  for (const VkCopyDescriptorSet& copy : std::span(copies, copy_count)) {
    const auto from = lookup(d.sets, copy.srcSet);
    const auto to = lookup(d.sets, copy.dstSet);
    for (std::uint32_t i = 0; from && to && i < copy.descriptorCount; ++i) {
      to->elements[position_in(*to, copy.dstBinding, copy.dstArrayElement + i)] =
          lookup(from->elements, position_in(*from, copy.srcBinding, copy.srcArrayElement + i));
    }
  }
}

VkResult create_template(VkDevice device, const VkDescriptorUpdateTemplateCreateInfo* info,
                         Allocator allocator, VkDescriptorUpdateTemplate* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(create_template)(device, info, allocator, out);
  const std::span entries(info->pDescriptorUpdateEntries, info->descriptorUpdateEntryCount);
  const auto lock = lock_layer();
  if (result == VK_SUCCESS)
    d.templates[*out] = {{entries.begin(), entries.end()}, info->pipelineBindPoint};
  return result;
}

void update_with_template(VkDevice device, VkDescriptorSet set, VkDescriptorUpdateTemplate update,
                          const void* data) {
  Device& d = device_of(device);
  d.next(update_with_template)(device, set, update, data);
  const auto lock = lock_layer();
  for (const auto& entry : d.templates[update].entries)
    write(d, lookup(d.sets, set).get(), entry, data);
}

void note_sets(Device& d, VkCommandBuffer commands, const newer::BindSets& info) {
  if ((info.stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return;
  const auto lock = lock_layer();
  std::uint32_t taken = 0;
  for (std::uint32_t i = 0; i < info.count; ++i) {
    BoundSet& bound = d.commands[commands].sets[info.first + i] = {lookup(d.sets, info.sets[i])};
    if (!bound.set) continue;
    for (const auto& [number, binding] : *bound.set->layout) {
      if (binding.type != VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC &&
          binding.type != VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC)
        continue;
      for (std::uint32_t k = 0; k < binding.count && taken < info.offset_count; ++k)
        bound.dynamic_offsets[{number, k}] = info.offsets[taken++];
    }
  }
}

VkShaderStageFlags stages_of(VkPipelineBindPoint point) {
  return point == compute ? VK_SHADER_STAGE_COMPUTE_BIT : 0;
}

void bind_sets(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
               std::uint32_t first, std::uint32_t count, const VkDescriptorSet* sets,
               std::uint32_t offset_count, const std::uint32_t* offsets) {
  Device& d = device_of(commands);
  d.next(bind_sets)(commands, point, layout, first, count, sets, offset_count, offsets);
  note_sets(d, commands,
            {{}, nullptr, stages_of(point), layout, first, count, sets, offset_count, offsets});
}

void bind_sets2(VkCommandBuffer commands, const newer::BindSets* info) {
  Device& d = device_of(commands);
  d.next(bind_sets2)(commands, info);
  note_sets(d, commands, *info);
}

// A push adds to what earlier pushes have left.
Set* pushed_set(Device& d, VkCommandBuffer commands, VkPipelineLayout layout, std::uint32_t index) {
  BoundSet& bound = d.commands[commands].sets[index];
  const auto sets = lookup(d.layouts, layout);
  if (index >= sets.size() || !sets[index]) {
    bound = {};
    return nullptr;
  }
  if (!bound.set || bound.set->pool != VK_NULL_HANDLE) bound = {std::make_shared<Set>()};
  bound.set->layout = sets[index];
  return bound.set.get();
}

void note_push(Device& d, VkCommandBuffer commands, const newer::PushSet& info) {
  if ((info.stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return;
  const auto lock = lock_layer();
  Set* set = pushed_set(d, commands, info.layout, info.set);
  for (const VkWriteDescriptorSet& each : std::span(info.writes, info.count)) write(d, set, each);
}

void note_push(Device& d, VkCommandBuffer commands, const newer::PushSetWithTemplate& info) {
  const auto lock = lock_layer();
  const UpdateTemplate& update = d.templates[info.update];
  if (update.point != compute) return;
  Set* set = pushed_set(d, commands, info.layout, info.set);
  for (const auto& entry : update.entries) write(d, set, entry, info.data);
}

void push_set(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
              std::uint32_t set, std::uint32_t count, const VkWriteDescriptorSet* writes) {
  Device& d = device_of(commands);
  d.next(push_set)(commands, point, layout, set, count, writes);
  note_push(d, commands, newer::PushSet{{}, nullptr, stages_of(point), layout, set, count, writes});
}

void push_with_template(VkCommandBuffer commands, VkDescriptorUpdateTemplate update,
                        VkPipelineLayout layout, std::uint32_t set, const void* data) {
  Device& d = device_of(commands);
  d.next(push_with_template)(commands, update, layout, set, data);
  note_push(d, commands, newer::PushSetWithTemplate{{}, nullptr, update, layout, set, data});
}

template <class Info>
void push2(VkCommandBuffer commands, const Info* info) {
  Device& d = device_of(commands);
  d.next(push2<Info>)(commands, info);
  note_push(d, commands, *info);
}

// Sets in descriptor buffers are opaque bytes, and they take the place of the sets before them.
void bind_descriptor_buffers(VkCommandBuffer commands, std::uint32_t count, const void* infos) {
  Device& d = device_of(commands);
  d.next(bind_descriptor_buffers)(commands, count, infos);
  const auto lock = lock_layer();
  std::erase_if(d.commands[commands].sets, [](const auto& entry) {
    return entry.second.set && entry.second.set->pool != VK_NULL_HANDLE;
  });
}

}  // namespace

std::vector<Hook> descriptor_hooks() {
  return {{"vkCreateDescriptorSetLayout", create_set_layout},
          {"vkDestroyDescriptorSetLayout", destroy<&Device::set_layouts, VkDescriptorSetLayout>},
          {"vkCreatePipelineLayout", create_layout},
          {"vkDestroyPipelineLayout", destroy<&Device::layouts, VkPipelineLayout>},
          {"vkAllocateDescriptorSets", allocate_sets},
          {"vkFreeDescriptorSets", free_sets},
          {"vkResetDescriptorPool", empty_pool<VkResult, VkFlags>},
          {"vkDestroyDescriptorPool", empty_pool<void, Allocator>},
          {"vkUpdateDescriptorSets", update_sets},
          {"vkCreateDescriptorUpdateTemplate", create_template},
          {"vkDestroyDescriptorUpdateTemplate",
           destroy<&Device::templates, VkDescriptorUpdateTemplate>},
          {"vkUpdateDescriptorSetWithTemplate", update_with_template},
          {"vkCmdBindDescriptorSets", bind_sets},
          {"vkCmdBindDescriptorSets2", bind_sets2},
          {"vkCmdPushDescriptorSet", push_set},
          {"vkCmdPushDescriptorSet2", push2<newer::PushSet>},
          {"vkCmdPushDescriptorSetWithTemplate", push_with_template},
          {"vkCmdPushDescriptorSetWithTemplate2", push2<newer::PushSetWithTemplate>},
          {"vkCmdBindDescriptorBuffersEXT", bind_descriptor_buffers}};
}

}  // namespace crosskern::capture
