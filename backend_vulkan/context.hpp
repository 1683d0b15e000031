// A logical device and its functions: what every object of this backend is made from.
#pragma once

#include <utility>

#include "traits.hpp"

namespace crosskern::vulkan {

class Context {
 public:
  Context(std::uint32_t index, const backend::OpenOptions& options);
  Context(const VulkanHost& host, const backend::OpenOptions& options);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {
    if (!is_hosts) DestroyDevice(device, nullptr);
  }

  std::shared_ptr<Instance> instance;
  Adapter adapter;
  bool cache;
  bool is_hosts = false;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
  CROSSKERN_VK_DEVICE_FUNCTIONS(CROSSKERN_VK_DECLARE)

 private:
  void load_functions();
};

/// Owns a handle that a vkCreate function made. Without `destroy` it is a host's.
template <class Handle>
class Owned {
 public:
  using Destroy = void (*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy)
      : device_(device), handle_(handle), destroy_(destroy) {}
  template <class Info>
  Owned(VkDevice device,
        VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
        Destroy destroy, const Info& info, std::string_view what)
      : device_(device), destroy_(destroy) {
    check(create(device, &info, nullptr, &handle_), what);
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (handle_ != VK_NULL_HANDLE && destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  operator Handle() const { return handle_; }
  [[nodiscard]] const Handle* address() const { return &handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

/// An Owned<VkName> from vkCreateName and a VkNameCreateInfo.
#define CROSSKERN_VK_CREATE(vk, Name, info) \
  Owned<Vk##Name>((vk).device, (vk).Create##Name, (vk).Destroy##Name, info, "vkCreate" #Name)

}  // namespace crosskern::vulkan
