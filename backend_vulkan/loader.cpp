#include "loader.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "support/fail.hpp"

namespace crosskern::vulkan {
namespace {

using support::fail;

constexpr const char* validation_layer = "VK_LAYER_KHRONOS_validation";
constexpr std::size_t most_messages = 100;

PFN_vkGetInstanceProcAddr entry_point() {
  // It stays loaded: drivers run exit handlers.
  static const auto function = [] {
    void* library = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
    void* symbol = library != nullptr ? dlsym(library, "vkGetInstanceProcAddr") : nullptr;
    if (symbol == nullptr) fail(Errc::no_device, "cannot load the Vulkan loader: {}", dlerror());
    return reinterpret_cast<PFN_vkGetInstanceProcAddr>(symbol);
  }();
  return function;
}

template <class Function>
Function global(const char* name) {
  return reinterpret_cast<Function>(entry_point()(VK_NULL_HANDLE, name));
}

std::uint32_t layer_revision() {
  for (const VkLayerProperties& layer : enumerate<VkLayerProperties>(
           global<PFN_vkEnumerateInstanceLayerProperties>("vkEnumerateInstanceLayerProperties"))) {
    if (std::string_view(layer.layerName) == validation_layer)
      return VK_API_VERSION_PATCH(layer.specVersion);
  }
  fail(Errc::unsupported, "validation needs the layer {}, which is not installed",
       validation_layer);
}

bool has_instance_extension(std::string_view name) {
  const auto list =
      global<PFN_vkEnumerateInstanceExtensionProperties>("vkEnumerateInstanceExtensionProperties");
  return std::ranges::any_of(enumerate<VkExtensionProperties>(std::bind_front(list, nullptr)),
                             [&](const auto& each) { return each.extensionName == name; });
}

}  // namespace

void check(VkResult result, std::string_view what) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
      fail(Errc::out_of_memory, "Vulkan is out of memory in {}", what);
    case VK_ERROR_DEVICE_LOST: fail(Errc::device_lost, "the Vulkan device was lost in {}", what);
    case VK_ERROR_INCOMPATIBLE_DRIVER: fail(Errc::no_device, "no Vulkan driver is installed");
    default:
      if (result < 0)
        fail(Errc::driver, "{} failed with VkResult {}", what, static_cast<int>(result));
  }
}

std::shared_ptr<Instance> Instance::get(bool validate) {
  // Never destroyed, since exit handlers may have torn the drivers down by then.
  static const auto* const plain = new std::shared_ptr<Instance>(std::make_shared<Instance>(false));
  return validate ? std::make_shared<Instance>(true) : *plain;
}

Instance::Instance(const VulkanHost& host)
    : handle(host.instance),
      api_version(std::min(host.api_version, VK_API_VERSION_1_3)),
      entry_point_(host.get_instance_proc_addr != nullptr ? host.get_instance_proc_addr
                                                          : entry_point()),
      is_ours_(false) {
  load_functions();
  if (GetDeviceProcAddr == nullptr || GetPhysicalDeviceProperties2 == nullptr) {
    fail(Errc::invalid_argument,
         "vkGetInstanceProcAddr gives no functions of Vulkan 1.1 for the host's instance");
  }
}

void Instance::load_functions() {
#define CROSSKERN_VK_LOAD(name) name = reinterpret_cast<PFN_vk##name>(function("vk" #name));
  CROSSKERN_VK_INSTANCE_FUNCTIONS(CROSSKERN_VK_LOAD)
#undef CROSSKERN_VK_LOAD
}

Instance::Instance(bool validate) : entry_point_(entry_point()) {
  const auto version = global<PFN_vkEnumerateInstanceVersion>("vkEnumerateInstanceVersion");
  if (version == nullptr)
    fail(Errc::no_device, "the Vulkan loader is version 1.0, and 1.1 is needed");
  std::uint32_t loader_version = 0;
  check(version(&loader_version), "vkEnumerateInstanceVersion");
  api_version = std::min(loader_version, VK_API_VERSION_1_3);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "crosskern",
                                      .apiVersion = api_version};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  const VkValidationFeatureEnableEXT synchronization =
      VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  VkValidationFeaturesEXT features{.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                   .enabledValidationFeatureCount = 1,
                                   .pEnabledValidationFeatures = &synchronization};
  std::vector<const char*> extensions;
  // Without this, the loader hides the drivers that are not fully conformant.
  if (has_instance_extension(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME)) {
    extensions.push_back(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
    info.flags |= VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
  }
#ifdef VK_EXT_layer_settings
  // Newer layers follow a shader's reads and writes only on request.
  const VkBool32 on = VK_TRUE;
  const VkLayerSettingEXT setting{validation_layer, "syncval_shader_accesses_heuristic",
                                  VK_LAYER_SETTING_TYPE_BOOL32_EXT, 1, &on};
  const VkLayerSettingsCreateInfoEXT settings{VK_STRUCTURE_TYPE_LAYER_SETTINGS_CREATE_INFO_EXT,
                                              nullptr, 1, &setting};
  if (validate && layer_revision() >= 300) {
    features.pNext = &settings;
    // An older loader refuses an extension that it does not know, but still passes the settings on.
    if (loader_version >= VK_MAKE_API_VERSION(0, 1, 3, 272))
      extensions.push_back(VK_EXT_LAYER_SETTINGS_EXTENSION_NAME);
  }
#endif
  if (validate) {
    known_revision = layer_revision();
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &validation_layer;
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    extensions.push_back(VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME);
  }
  info.enabledExtensionCount = static_cast<std::uint32_t>(extensions.size());
  info.ppEnabledExtensionNames = extensions.data();
  check(global<PFN_vkCreateInstance>("vkCreateInstance")(&info, nullptr, &handle),
        "vkCreateInstance");
  load_functions();
  if (!validate) return;

  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = this};
  const VkResult result = CreateDebugUtilsMessengerEXT(handle, &messenger, nullptr, &messenger_);
  if (result < 0) DestroyInstance(handle, nullptr);
  check(result, "vkCreateDebugUtilsMessengerEXT");
}

Instance::~Instance() {
  if (messenger_ != VK_NULL_HANDLE) DestroyDebugUtilsMessengerEXT(handle, messenger_, nullptr);
  if (is_ours_) DestroyInstance(handle, nullptr);
}

PFN_vkVoidFunction Instance::function(const char* name) const { return entry_point_(handle, name); }

VkBool32 Instance::on_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                              VkDebugUtilsMessageTypeFlagsEXT,
                              const VkDebugUtilsMessengerCallbackDataEXT* data, void* self) {
  auto& instance = *static_cast<Instance*>(self);
  const std::scoped_lock lock(instance.mutex_);
  if (instance.messages_.size() < most_messages) {
    instance.messages_.push_back(std::string("Vulkan validation: ") + data->pMessage);
  }
  return VK_FALSE;
}

std::vector<std::string> Instance::take_messages() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(messages_, {});
}

}  // namespace crosskern::vulkan
