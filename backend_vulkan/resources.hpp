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
  Image(const Context& context, Allocator& allocator, const backend::ImageDescription& described);
  /// Makes each view once.
  VkImageView view(const backend::ImageView& part);

  const Context& vk;
  backend::ImageDescription description;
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
  std::map<std::tuple<Filter, Address, bool, bool>, Owned<VkSampler>> made_;
};

}  // namespace crosskern::vulkan
