// Suballocates device memory, since drivers allow only a few thousand allocations.
#pragma once

#include <list>
#include <map>
#include <set>

#include "context.hpp"

namespace crosskern::vulkan {

class Allocator {
  struct Block;

 public:
  /// A part of a block, which returns to it when this is destroyed.
  class Piece {
   public:
    Piece(Allocator& owner, Block& block, VkDeviceSize offset, VkDeviceSize size);
    Piece(const Piece&) = delete;
    Piece& operator=(const Piece&) = delete;
    ~Piece() { owner_.release(block_, offset, size); }

    VkDeviceMemory memory;
    VkDeviceSize offset;
    VkDeviceSize size;
    std::byte* mapped;

   private:
    Allocator& owner_;
    Block& block_;
  };

  explicit Allocator(const Context& vk) : vk_(vk) {}

  /// With `chain`, the piece has an allocation of its own, made with those structures.
  std::unique_ptr<Piece> allocate(const VkMemoryRequirements& needs, backend::Memory memory,
                                  bool is_image, const void* chain = nullptr);

 private:
  // Images and buffers keep to separate pools, which spares us bufferImageGranularity.
  using Pool = std::pair<std::uint32_t, bool>;
  struct Block {
    Owned<VkDeviceMemory> memory;
    Pool pool;
    VkDeviceSize size = 0;
    bool dedicated = false;
    std::byte* mapped = nullptr;
    std::map<VkDeviceSize, VkDeviceSize> holes;               ///< Sizes by offset.
    std::set<std::pair<VkDeviceSize, VkDeviceSize>> by_size;  ///< The same, as size and offset.

    void add_hole(VkDeviceSize offset, VkDeviceSize bytes);
    /// Returns its size.
    VkDeviceSize take_hole(VkDeviceSize offset);
  };

  [[nodiscard]] std::uint32_t choose_type(std::uint32_t allowed, backend::Memory memory,
                                          VkDeviceSize size) const;
  std::unique_ptr<Piece> carve(Block& block, const VkMemoryRequirements& needs);
  void release(Block& block, VkDeviceSize offset, VkDeviceSize size);

  const Context& vk_;
  std::mutex mutex_;
  std::list<Block> blocks_;
};

}  // namespace crosskern::vulkan
