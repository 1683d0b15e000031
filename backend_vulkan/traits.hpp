// What a physical device can do, and the features and extensions to open it with.
#pragma once

#include <list>

#include "backend/contract.hpp"
#include "loader.hpp"

namespace crosskern::vulkan {

class Adapter {
 public:
  /// The usable devices, in the order of their indices. Throws Errc::no_device if there is none.
  static std::list<Adapter> list(const Instance& instance, bool robust);
  Adapter(const Instance& instance, VkPhysicalDevice physical, bool robust);

  VkPhysicalDevice handle;
  backend::Traits traits;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;
  /// Every shader feature that the device has is turned on.
  VkPhysicalDeviceFeatures2* features = nullptr;
  std::vector<const char*> extensions;

 private:
  /// A zeroed structure that lives as long as the adapter.
  template <class T>
  T& make(VkStructureType type);
  /// Turns the extension on if the device has it, and a layer in use knows its header revision.
  bool use(const char* extension, std::uint32_t revision = 0);
  /// Asks for the features of an extension, or of Vulkan 1.1, and keeps them for opening.
  template <class T>
  T& query(VkStructureType type, const char* extension = nullptr, std::uint32_t revision = 0);
  template <class T>
  T& query_properties(VkStructureType type, const char* extension = nullptr);
  void allow(bool supported, std::initializer_list<std::uint32_t> capabilities);
  void offer(bool supported, Feature feature);

  void find_identity();
  void find_limits();
  void find_queue();
  void find_formats();
  void find_core_features(bool robust);
  void find_number_features();
  void find_subgroup_features();
  void find_memory_features();
  void find_matrix_features();

  const Instance* instance_;
  std::vector<std::shared_ptr<void>> structures_;
};

/// All that a buffer may be used for.
inline constexpr VkBufferUsageFlags buffer_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
    VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
    VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
inline constexpr auto shared_handle_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;

}  // namespace crosskern::vulkan
