// What a physical device can do, and the features and extensions to open it with.
#pragma once

#include <list>

#include "backend/contract.hpp"
#include "extensions.hpp"
#include "rules.hpp"

namespace crosskern::vulkan {

class Adapter {
 public:
  /// The usable devices, in the order of their indices. Throws Errc::no_device if there is none.
  static std::list<Adapter> list(const Instance& instance, bool robust);
  /// With `host`, of that device and queue.
  Adapter(const Instance& instance, VkPhysicalDevice physical, bool robust,
          const VulkanHost* host = nullptr);

  VkPhysicalDevice handle;
  Extensions extensions;  ///< Every shader feature that the device has is turned on.
  backend::Traits traits;
  Rules rules;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;
  bool exports_semaphores = false;

 private:
  void find_identity();
  void find_limits();
  void find_queue(const Instance& instance, const VulkanHost* host);
  void find_formats(const Instance& instance);
  void find_sharing(const Instance& instance);

  // In features.cpp and matrices.cpp.
  void find_core_features(bool robust);
  void find_number_features();
  void find_atomic_features();
  void find_subgroup_features();
  void find_memory_features();
  void find_matrix_features(const Instance& instance);

  bool has_full_subgroups_ = false;
  bool has_graphics_ = false;
};

/// All that a buffer may be used for.
inline constexpr VkBufferUsageFlags buffer_usage =
    VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
    VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
    VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |
    VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT;
/// And on a host's device.
inline constexpr VkBufferUsageFlags usage_for_drawing =
    VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT;
inline constexpr auto shared_semaphore_type = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
inline constexpr auto shared_handle_type = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
/// llvmpipe refuses to import memory that has no room past the buffer's end.
inline constexpr std::uint64_t import_slack = 256;

}  // namespace crosskern::vulkan
