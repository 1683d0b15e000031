// What the layer knows of one of the program's devices. Handles are passed on as they are.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "capture_layer/channel.hpp"
#include "capture_layer/layer/newer.hpp"

namespace crosskern::capture {

struct Buffer {
  VkBuffer handle = VK_NULL_HANDLE;
  std::uint64_t size = 0;
  bool can_copy = false;
  std::uint64_t memory = 0;  ///< As Descriptor::memory.
  std::uint64_t offset = 0;
  std::uint64_t address = 0;  ///< If the program has asked for it.
};

struct Image {
  VkImage handle = VK_NULL_HANDLE;
  VkImageCreateInfo info{};  ///< Its pointers are not valid.
  bool can_copy = false;
};

/// What one element of a descriptor set holds. The program may have destroyed it since.
struct Element {
  std::weak_ptr<Buffer> buffer;
  std::uint64_t offset = 0;
  std::uint64_t range = 0;
  VkFormat format = VK_FORMAT_UNDEFINED;
  std::weak_ptr<Image> image;
  ViewFacts view;
  VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;
  SamplerFacts sampler;
};

struct Binding {
  VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
  std::uint32_t count = 0;
  bool changes_late = false;  ///< It may be updated after a dispatch was recorded.
  std::vector<SamplerFacts> immutable_samplers;
};
using SetLayout = std::map<std::uint32_t, Binding>;

struct Set {
  std::shared_ptr<const SetLayout> layout;
  VkDescriptorPool pool = VK_NULL_HANDLE;  ///< Null for push descriptors.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Element> elements;  ///< By binding and index.
};

struct BoundSet {
  std::shared_ptr<Set> set;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> dynamic_offsets;
};

struct UpdateTemplate {
  std::vector<VkDescriptorUpdateTemplateEntry> entries;
  VkPipelineBindPoint point = VK_PIPELINE_BIND_POINT_COMPUTE;
};

struct Program {
  Pipeline pipeline;
  std::optional<Needs> needs;  ///< Known from its first dispatch on.
  bool is_finished = false;
};

/// Our copies may read a buffer that the program's own commands do not use, so the program is free
/// to destroy it. While one of these lives, that is put off, and so is freeing the buffer's memory.
struct Reprieve {
  Reprieve() = default;
  Reprieve(const Reprieve&) = delete;
  Reprieve& operator=(const Reprieve&) = delete;
  ~Reprieve() {
    if (destroy) destroy();
  }

  std::function<void()> destroy;
};

class Snapshot;

/// A command buffer's state for compute work.
struct Commands {
  VkCommandPool pool = VK_NULL_HANDLE;
  std::shared_ptr<Program> program;
  std::map<std::uint32_t, BoundSet> sets;
  Bytes push;
  bool is_conditional = false;
  std::vector<std::shared_ptr<Snapshot>> snapshots;
};

struct Device {
  /// The function that follows one of ours in the chain of layers.
  template <class Function>
  Function* next(Function* hook) const {
    return reinterpret_cast<Function*>(followers.at(reinterpret_cast<PFN_vkVoidFunction>(hook)));
  }
  /// For the calls that the layer makes for itself.
  template <class Pointer>
  Pointer function(const char* name) const {
    return reinterpret_cast<Pointer>(get_address(handle, name));
  }

  VkDevice handle = VK_NULL_HANDLE;
  VkPhysicalDevice physical = VK_NULL_HANDLE;
  PFN_vkGetDeviceProcAddr get_address = nullptr;
  PFN_vkGetPhysicalDeviceImageFormatProperties get_image_support = nullptr;
  std::unordered_map<PFN_vkVoidFunction, PFN_vkVoidFunction> followers;
  VkPhysicalDeviceMemoryProperties memory{};
  std::string name;
  std::uint32_t subgroup_size = 0;

  // lock_layer() guards the rest.
  std::unordered_map<VkBuffer, std::shared_ptr<Buffer>> buffers;
  std::unordered_map<std::uint64_t, std::weak_ptr<Reprieve>> reprieved_buffers;
  std::unordered_map<std::uint64_t, std::weak_ptr<Reprieve>> reprieved_memory;
  std::unordered_map<VkImage, std::shared_ptr<Image>> images;
  std::unordered_map<VkBufferView, Element> buffer_views;
  std::unordered_map<VkImageView, Element> image_views;
  std::unordered_map<VkSampler, SamplerFacts> samplers;
  std::unordered_map<VkDescriptorSetLayout, std::shared_ptr<const SetLayout>> set_layouts;
  std::unordered_map<VkPipelineLayout, std::vector<std::shared_ptr<const SetLayout>>> layouts;
  std::unordered_map<VkDescriptorSet, std::shared_ptr<Set>> sets;
  std::unordered_map<VkDescriptorUpdateTemplate, UpdateTemplate> templates;
  std::unordered_map<VkShaderModule, Pipeline> modules;
  std::unordered_map<VkPipeline, std::shared_ptr<Program>> pipelines;
  std::unordered_map<newer::Shader, std::shared_ptr<Program>> shaders;
  std::unordered_map<VkCommandBuffer, Commands> commands;
  std::vector<std::shared_ptr<Snapshot>> submitted;  ///< Those whose outcome the recorder awaits.
};

/// From a device, or one of its queues or command buffers.
Device& device_of(const void* handle);
/// Held while the layer's records or the channel are in use, and never during the program's calls.
[[nodiscard]] std::unique_lock<std::mutex> lock_layer();
Channel& recorder();

/// The value for a key, or an empty one.
template <class Map>
typename Map::mapped_type lookup(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : typename Map::mapped_type{};
}

template <class T>
const T* find_in_chain(const void* chain, std::int32_t type) {
  const auto* link = static_cast<const VkBaseInStructure*>(chain);
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<const T*>(link);
}

/// A function of ours, which also stands for the name with "KHR" after it.
struct Hook {
  template <class Function>
  Hook(const char* vulkan_name, Function* ours)
      : name(vulkan_name), function(reinterpret_cast<PFN_vkVoidFunction>(ours)) {}

  std::string name;
  PFN_vkVoidFunction function;
};

/// The hook for a vkDestroy function. It forgets first, as the driver may then reuse the handle.
template <auto Records, class Handle>
void destroy(VkDevice device, Handle handle, const VkAllocationCallbacks* allocator) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer()) (d.*Records).erase(handle);
  d.next(destroy<Records, Handle>)(device, handle, allocator);
}

std::vector<Hook> resource_hooks();
std::vector<Hook> descriptor_hooks();
std::vector<Hook> pipeline_hooks();
std::vector<Hook> command_hooks();

}  // namespace crosskern::capture
