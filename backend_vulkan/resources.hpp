#pragma once

#include "allocator.hpp"

namespace crosskern::vulkan {

struct Buffer : backend::Buffer {
  /// With `imported`, on that memory, which must be shareable.
  Buffer(const Context& vk, Allocator& allocator, std::uint64_t size, backend::Memory memory,
         const backend::ExportedMemory* imported = nullptr);
  Buffer(const VulkanBuffer& hosts, std::string name);

  std::unique_ptr<Allocator::Piece> piece;
  Owned<VkBuffer> handle;
  std::uint64_t size;
  backend::Memory memory = backend::Memory::device;
  VkBufferUsageFlags usage;
  std::string label;  ///< Of a host's.
};

/// Commands use it in the general layout.
struct Image : backend::Image {
  Image(const Context& context, Allocator& allocator, const backend::ImageShape& wanted);
  Image(const Context& context, const VulkanImage& hosts, const backend::ImageShape& stated,
        std::string name);

  /// Makes each view once.
  VkImageView view(const backend::ImageView& part);
  [[nodiscard]] VkImageAspectFlags aspect() const;
  [[nodiscard]] VkImageSubresourceRange everything() const;

  const Context& vk;
  backend::ImageShape shape;
  VkImageUsageFlags usage;
  VkImageLayout layout = VK_IMAGE_LAYOUT_GENERAL;  ///< Between batches.
  std::string label;                               ///< Of a host's.
  std::unique_ptr<Allocator::Piece> piece;
  Owned<VkImage> handle;
  std::map<backend::ImageView, Owned<VkImageView>> views;
};

/// Makes each kind of sampler once.
class Samplers {
 public:
  explicit Samplers(const Context& vk) : vk_(vk) {}
  VkSampler get(Sampler sampler, bool for_integers, bool has_levels);

 private:
  const Context& vk_;
  std::map<std::pair<Sampler, bool>, Owned<VkSampler>> made_;
};

}  // namespace crosskern::vulkan
