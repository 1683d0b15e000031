// The layer's side of the Vulkan loader's interface, version 2.
#include <sys/un.h>
#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <shared_mutex>

#include "capture_layer/layer/device.hpp"
#include "capture_layer/layer/snapshot.hpp"

namespace crosskern::capture {
namespace {

// The functions are looked up while the instance is made. Later, the loader answers with those at
// the top of the chain.
struct Instance {
  template <class Pointer>
  Pointer function(const char* name) const {
    return reinterpret_cast<Pointer>(lookup(functions, name));
  }

  VkInstance handle = VK_NULL_HANDLE;
  PFN_vkGetInstanceProcAddr get_address = nullptr;
  bool has_properties2 = false;
  std::map<std::string, PFN_vkVoidFunction> functions;
};

struct Process {
  std::shared_mutex tables_mutex;
  std::unordered_map<const void*, Instance> instances;
  std::unordered_map<const void*, std::unique_ptr<Device>> devices;
  std::mutex mutex;
  std::optional<Channel> channel;
  pid_t connected = 0;
};

// It is never destroyed, since programs call Vulkan from their own static destructors.
Process& process() {
  static auto* const state = new Process;
  return *state;
}

// An instance shares its first word with its physical devices, and a device with its children.
const void* key_of(const void* handle) { return *static_cast<const void* const*>(handle); }

Instance instance_of(const void* handle) {
  const std::shared_lock lock(process().tables_mutex);
  return lookup(process().instances, key_of(handle));
}

template <class Info>
Info* find_link(const void* chain, VkStructureType type) {
  const Info* info = find_in_chain<Info>(chain, type);
  while (info != nullptr && info->function != VK_LAYER_LINK_INFO)
    info = find_in_chain<Info>(info->pNext, type);
  return const_cast<Info*>(info);  // The loader has each layer advance it.
}

VkResult create_instance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                         VkInstance* out) {
  auto* link = find_link<VkLayerInstanceCreateInfo>(info->pNext,
                                                    VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  Instance instance{.get_address = link->u.pLayerInfo->pfnNextGetInstanceProcAddr,
                    .has_properties2 = info->pApplicationInfo != nullptr &&
                                       info->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1};
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const auto next =
      reinterpret_cast<PFN_vkCreateInstance>(instance.get_address(nullptr, "vkCreateInstance"));
  const VkResult result = next(info, allocator, out);
  if (result != VK_SUCCESS) return result;
  instance.handle = *out;
  for (const char* name :
       {"vkDestroyInstance", "vkGetPhysicalDeviceMemoryProperties",
        "vkGetPhysicalDeviceImageFormatProperties", "vkGetPhysicalDeviceProperties",
        "vkGetPhysicalDeviceProperties2", "vkSetDebugUtilsObjectNameEXT"})
    instance.functions[name] = instance.get_address(*out, name);
  if (const auto lock = lock_layer()) recorder();  // This tells the tool that the layer is loaded.
  const std::scoped_lock lock(process().tables_mutex);
  process().instances[key_of(*out)] = instance;
  return result;
}

void destroy_instance(VkInstance handle, const VkAllocationCallbacks* allocator) {
  const Instance instance = instance_of(handle);
  if (const std::unique_lock lock{process().tables_mutex})
    process().instances.erase(key_of(handle));
  instance.function<PFN_vkDestroyInstance>("vkDestroyInstance")(handle, allocator);
}

void destroy_device(VkDevice handle, const VkAllocationCallbacks* allocator) {
  Device& d = device_of(handle);
  const auto next = d.next(destroy_device);
  if (const auto lock = lock_layer()) {
    deliver_snapshots(d, Ended::all);
    d.commands.clear();
  }
  if (const std::unique_lock lock{process().tables_mutex}) process().devices.erase(key_of(handle));
  next(handle, allocator);
}

PFN_vkVoidFunction get_device_address(VkDevice device, const char* name);

const std::vector<Hook>& device_hooks() {
  static const auto* const all = [] {
    auto* hooks = new std::vector<Hook>{{"vkGetDeviceProcAddr", get_device_address},
                                        {"vkDestroyDevice", destroy_device}};
    for (const auto& more :
         {resource_hooks(), descriptor_hooks(), pipeline_hooks(), command_hooks()})
      hooks->insert(hooks->end(), more.begin(), more.end());
    return hooks;
  }();
  return *all;
}

// A function that the rest of the chain lacks must stay null.
PFN_vkVoidFunction hook_or(PFN_vkVoidFunction next, std::string_view name) {
  if (name.ends_with("KHR")) name.remove_suffix(3);
  const auto hook = std::ranges::find(device_hooks(), name, &Hook::name);
  return next != nullptr && hook != device_hooks().end() ? hook->function : next;
}

PFN_vkVoidFunction get_device_address(VkDevice device, const char* name) {
  return hook_or(device_of(device).get_address(device, name), name);
}

void describe_device(const Instance& instance, Device& d) {
  instance.function<PFN_vkGetPhysicalDeviceMemoryProperties>("vkGetPhysicalDeviceMemoryProperties")(
      d.physical, &d.memory);
  d.get_image_support = instance.function<PFN_vkGetPhysicalDeviceImageFormatProperties>(
      "vkGetPhysicalDeviceImageFormatProperties");
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
                                          &sizes};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  instance.function<PFN_vkGetPhysicalDeviceProperties>("vkGetPhysicalDeviceProperties")(
      d.physical, &all.properties);
  if (instance.has_properties2 && all.properties.apiVersion >= VK_API_VERSION_1_3) {
    instance.function<PFN_vkGetPhysicalDeviceProperties2>("vkGetPhysicalDeviceProperties2")(
        d.physical, &all);
  }
  d.name = all.properties.deviceName;
  if (driver.driverInfo[0] != '\0') d.name += std::string(", ") + driver.driverInfo;
  if (sizes.minSubgroupSize == sizes.maxSubgroupSize) d.subgroup_size = sizes.minSubgroupSize;
}

VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                       const VkAllocationCallbacks* allocator, VkDevice* out) {
  auto* link =
      find_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const Instance instance = instance_of(physical);
  auto d = std::make_unique<Device>();
  d->get_address = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
  const auto next = reinterpret_cast<PFN_vkCreateDevice>(
      link->u.pLayerInfo->pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;
  const VkResult result = next(physical, info, allocator, out);
  if (result != VK_SUCCESS) return result;
  d->handle = *out;
  d->physical = physical;
  describe_device(instance, *d);
  for (const auto& [name, function] : device_hooks()) {
    PFN_vkVoidFunction& follower = d->followers[function];
    follower = d->get_address(*out, (name + "KHR").c_str());
    if (follower == nullptr) follower = d->get_address(*out, name.c_str());
    // The debug names belong to an extension of the instance.
    if (follower == nullptr) follower = lookup(instance.functions, name);
  }
  const std::scoped_lock lock(process().tables_mutex);
  process().devices[key_of(*out)] = std::move(d);
  return result;
}

PFN_vkVoidFunction get_instance_address(VkInstance handle, const char* name) {
  for (const Hook& hook : {Hook{"vkGetInstanceProcAddr", get_instance_address},
                           {"vkCreateInstance", create_instance},
                           {"vkDestroyInstance", destroy_instance},
                           {"vkCreateDevice", create_device}}) {
    if (hook.name == name) return hook.function;
  }
  const auto next = handle != VK_NULL_HANDLE ? instance_of(handle).get_address : nullptr;
  return next != nullptr ? hook_or(next(handle, name), name) : nullptr;
}

}  // namespace

Device& device_of(const void* handle) {
  const std::shared_lock lock(process().tables_mutex);
  return *process().devices.at(key_of(handle));
}

std::unique_lock<std::mutex> lock_layer() { return std::unique_lock(process().mutex); }

// A child of fork() needs a connection of its own.
Channel& recorder() {
  Process& state = process();
  if (state.connected == getpid()) return *state.channel;
  state.connected = getpid();
  const char* variable = std::getenv(socket_variable);
  sockaddr_un address{AF_UNIX};
  const std::size_t length = std::string_view(variable != nullptr ? variable : "")
                                 .copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(socket, reinterpret_cast<const sockaddr*>(&address),
              static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) != 0) {
    std::fprintf(stderr, "crosskern: process %d is not captured, as it cannot reach the tool: %s\n",
                 getpid(), std::strerror(errno));
  }
  return state.channel.emplace(socket);
}

}  // namespace crosskern::capture

// NOLINTNEXTLINE(readability-identifier-naming): the loader looks for this name.
extern "C" VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface* loader) {
  if (loader->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  loader->loaderLayerInterfaceVersion = 2;
  loader->pfnGetInstanceProcAddr = crosskern::capture::get_instance_address;
  loader->pfnGetDeviceProcAddr = crosskern::capture::get_device_address;
  loader->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
