#include "vulkan_setup.hpp"

#include <GLFW/glfw3.h>

#include <algorithm>
#include <iostream>
#include <stdexcept>

namespace particles {
namespace {

template <class T, class Call, class... Args>
std::vector<T> list(Call call, Args... args) {
  std::uint32_t count = 0;
  call(args..., &count, nullptr);
  std::vector<T> items(count);
  call(args..., &count, items.data());
  return items;
}

VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT /*severity*/,
                    VkDebugUtilsMessageTypeFlagsEXT /*type*/,
                    const VkDebugUtilsMessengerCallbackDataEXT* data, void* errors) {
  std::cerr << data->pMessage << "\n";
  ++*static_cast<std::atomic<int>*>(errors);
  return VK_FALSE;
}

}  // namespace

void check(VkResult result) {
  if (result < 0) throw std::runtime_error("Vulkan failed with " + std::to_string(result));
}

VulkanSetup::VulkanSetup(bool validate) : window(open_window(false, false)) {
  create_instance(validate);
  check(glfwCreateWindowSurface(instance, window.get(), nullptr, &surface_));
  at_end([this] { vkDestroySurfaceKHR(instance, surface_, nullptr); });
  choose_device();
  create_device();
  create_swapchain();
}

VulkanSetup::~VulkanSetup() {
  for (; !destructors_.empty(); destructors_.pop_back()) destructors_.back()();
}

void VulkanSetup::create_instance(bool validate) {
  std::uint32_t count = 0;
  const char** needed = glfwGetRequiredInstanceExtensions(&count);
  std::vector<const char*> extensions(needed, needed + count);
  if (validate)
    extensions.insert(extensions.end(), {VK_EXT_DEBUG_UTILS_EXTENSION_NAME,
                                         VK_EXT_VALIDATION_FEATURES_EXTENSION_NAME});
  const char* layer = "VK_LAYER_KHRONOS_validation";
  const auto hazards = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
  const VkValidationFeaturesEXT checks{VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT, nullptr, 1,
                                       &hazards};
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .pNext = validate ? &checks : nullptr,
      .pApplicationInfo = &application,
      .enabledLayerCount = validate ? 1U : 0U,
      .ppEnabledLayerNames = &layer,
      .enabledExtensionCount = static_cast<std::uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  check(vkCreateInstance(&info, nullptr, &instance));
  at_end([this] { vkDestroyInstance(instance, nullptr); });
  if (!validate) return;

  const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT"));
  const auto destroy = reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT"));
  const VkDebugUtilsMessengerCreateInfoEXT wanted{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = &errors};
  VkDebugUtilsMessengerEXT messenger{};
  check(create(instance, &wanted, nullptr, &messenger));
  at_end([=, this] { destroy(instance, messenger, nullptr); });
}

void VulkanSetup::choose_device() {
  constexpr VkQueueFlags needed = VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT;
  for (VkPhysicalDevice each : list<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance)) {
    physical_device = each;
    const auto families =
        list<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, each);
    for (queue_family = 0; queue_family < families.size(); ++queue_family) {
      VkBool32 presents = VK_FALSE;
      check(vkGetPhysicalDeviceSurfaceSupportKHR(each, queue_family, surface_, &presents));
      if (presents == VK_TRUE && (families[queue_family].queueFlags & needed) == needed) return;
    }
  }
  throw std::runtime_error("no Vulkan device can draw to this window");
}

void VulkanSetup::create_device() {
  static const float priority = 1;
  static const char* const extension = VK_KHR_SWAPCHAIN_EXTENSION_NAME;
  queue_info_ = {
      VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, queue_family, 1, &priority};
  features_ = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
               .timelineSemaphore = VK_TRUE};
  device_info.pNext = &features_;
  device_info.queueCreateInfoCount = 1;
  device_info.pQueueCreateInfos = &queue_info_;
  device_info.enabledExtensionCount = 1;
  device_info.ppEnabledExtensionNames = &extension;
  check(vkCreateDevice(physical_device, &device_info, nullptr, &device));
  at_end([this] { vkDestroyDevice(device, nullptr); });
  vkGetDeviceQueue(device, queue_family, 0, &queue);
}

void VulkanSetup::create_swapchain() {
  const auto formats =
      list<VkSurfaceFormatKHR>(vkGetPhysicalDeviceSurfaceFormatsKHR, physical_device, surface_);
  const auto plain =
      std::ranges::find(formats, VK_FORMAT_B8G8R8A8_UNORM, &VkSurfaceFormatKHR::format);
  format = plain != formats.end() ? *plain : formats.at(0);
  VkSurfaceCapabilitiesKHR offered{};
  check(vkGetPhysicalDeviceSurfaceCapabilitiesKHR(physical_device, surface_, &offered));
  extent = offered.currentExtent.width != ~0U ? offered.currentExtent
                                              : VkExtent2D{window_side, window_side};
  swapchain = make(vkCreateSwapchainKHR, vkDestroySwapchainKHR,
                   {.sType = VK_STRUCTURE_TYPE_SWAPCHAIN_CREATE_INFO_KHR,
                    .surface = surface_,
                    .minImageCount = offered.minImageCount,
                    .imageFormat = format.format,
                    .imageColorSpace = format.colorSpace,
                    .imageExtent = extent,
                    .imageArrayLayers = 1,
                    .imageUsage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT,
                    .preTransform = offered.currentTransform,
                    .compositeAlpha = VK_COMPOSITE_ALPHA_OPAQUE_BIT_KHR,
                    .presentMode = VK_PRESENT_MODE_FIFO_KHR});
  images = list<VkImage>(vkGetSwapchainImagesKHR, device, swapchain);
}

}  // namespace particles
