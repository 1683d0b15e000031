#pragma once

#include "allocator.hpp"

namespace crosskern::vulkan {

struct Buffer : backend::Buffer {
  /// With `imported`, on that memory, which must be shareable.
  Buffer(const Context& vk, Allocator& allocator, std::uint64_t size, backend::Memory memory,
         const backend::ExportedMemory* imported = nullptr);

  std::unique_ptr<Allocator::Piece> piece;
  Owned<VkBuffer> handle;
  std::uint64_t size;
  backend::Memory memory;
};

/// It stays in the general layout.
struct Image : backend::Image {
  Image(const Context& vk, Allocator& allocator, Format format, Extent extent);

  std::unique_ptr<Allocator::Piece> piece;
  Owned<VkImage> handle;
  Owned<VkImageView> view;
  VkExtent3D extent;
};

inline constexpr VkImageSubresourceRange whole_image{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

/// Makes each kind of sampler once.
class Samplers {
 public:
  explicit Samplers(const Context& vk) : vk_(vk) {}
  VkSampler get(Sampler sampler, bool for_integers);

 private:
  const Context& vk_;
  std::map<std::tuple<Filter, Address, bool>, Owned<VkSampler>> made_;
};

}  // namespace crosskern::vulkan
