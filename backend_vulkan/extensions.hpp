// Asks a physical device about its extensions and their features, and keeps those to open it with.
#pragma once

#include <set>
#include <utility>

#include "enabled.hpp"
#include "loader.hpp"

#define DEVICE_STRUCTURE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

namespace crosskern::vulkan {

/// An extension that is part of the device's Vulkan version counts as present: a driver need not
/// list it as well.
class Extensions {
 public:
  /// Throws Errc::no_device for a device before Vulkan 1.1. With `host`, only what that has turned
  /// on counts, and it must live while this is asked.
  Extensions(const Instance& instance, VkPhysicalDevice device, const VkDeviceCreateInfo* host);

  /// Turns the extension on if the device has it, and a layer in use knows its header revision.
  bool use(const char* extension, std::uint32_t revision = 0);

  /// The features of an extension, or of Vulkan 1.1. Those left true are turned on, except that
  /// `core_1_2`, where it is there, decides for the extensions that it covers.
  template <class T>
  T& features(VkStructureType type, const char* extension = nullptr, std::uint32_t revision = 0) {
    T& found = make<T>(type);
    if (extension != nullptr && !use(extension, revision)) return found;
    VkPhysicalDeviceFeatures2 head{.sType = DEVICE_STRUCTURE(FEATURES_2), .pNext = &found};
    instance_->GetPhysicalDeviceFeatures2(device_, &head);
    if (host_ != nullptr) keep_enabled(*host_, type, flags_of(found));
    if (!is_in_core_1_2(extension)) found.pNext = std::exchange(chain->pNext, &found);
    return found;
  }

  /// Zeros if the device lacks the extension.
  template <class T>
  [[nodiscard]] T properties(VkStructureType type, const char* extension = nullptr) const {
    T found{.sType = type};
    VkPhysicalDeviceProperties2 head{.sType = DEVICE_STRUCTURE(PROPERTIES_2), .pNext = &found};
    if (extension == nullptr || has(extension))
      instance_->GetPhysicalDeviceProperties2(device_, &head);
    return found;
  }

  std::uint32_t version = 0;  ///< The lower of the device's and the instance's.
  std::set<std::string> listed;
  std::vector<const char*> enabled;
  std::set<std::string> spirv;         ///< The SPIR-V extensions that a module may declare.
  VkPhysicalDeviceFeatures offered{};  ///< Whatever a host has turned on.
  VkPhysicalDeviceFeatures2* chain = nullptr;
  VkPhysicalDeviceVulkan12Features* core_1_2 = nullptr;

 private:
  [[nodiscard]] bool has(const char* extension) const;
  [[nodiscard]] bool is_in_core_1_2(const char* extension) const;

  /// A zeroed structure that lives as long as this object.
  template <class T>
  T& make(VkStructureType type) {
    auto structure = std::make_shared<T>();
    structure->sType = type;
    structures_.push_back(structure);
    return *structure;
  }

  const Instance* instance_;
  VkPhysicalDevice device_;
  const VkDeviceCreateInfo* host_;
  std::vector<std::shared_ptr<void>> structures_;
};

}  // namespace crosskern::vulkan
