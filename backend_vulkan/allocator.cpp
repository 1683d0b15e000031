#include "allocator.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/round.hpp"

namespace crosskern::vulkan {
namespace {

using backend::Memory;
using support::round_up;

constexpr VkDeviceSize block_size = VkDeviceSize{16} << 20U;
// Every buffer can have such memory, and it needs no flushes in steps of nonCoherentAtomSize.
constexpr VkMemoryPropertyFlags on_host =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;

}  // namespace

Allocator::Piece::Piece(Allocator& owner, Block& block, VkDeviceSize offset, VkDeviceSize size)
    : memory(block.memory),
      offset(offset),
      size(size),
      mapped(block.mapped != nullptr ? block.mapped + offset : nullptr),
      owner_(owner),
      block_(block) {}

void Allocator::Block::add_hole(VkDeviceSize offset, VkDeviceSize bytes) {
  if (bytes == 0) return;
  holes.emplace(offset, bytes);
  by_size.emplace(bytes, offset);
}

VkDeviceSize Allocator::Block::take_hole(VkDeviceSize offset) {
  const VkDeviceSize bytes = holes.extract(offset).mapped();
  by_size.erase({bytes, offset});
  return bytes;
}

std::uint32_t Allocator::choose_type(std::uint32_t allowed, Memory memory,
                                     VkDeviceSize size) const {
  const bool staging = is_on_host(memory);
  const VkMemoryPropertyFlags required = staging ? on_host : 0;
  const VkMemoryPropertyFlags preferred =
      staging ? on_host | VK_MEMORY_PROPERTY_HOST_CACHED_BIT
              : VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  const VkPhysicalDeviceMemoryProperties& offered = vk_.adapter.memory;
  // Drivers list the types with fewer further properties first.
  for (const VkMemoryPropertyFlags flags : {preferred, required}) {
    for (std::uint32_t i = 0; i < offered.memoryTypeCount; ++i) {
      const auto [properties, heap] = offered.memoryTypes[i];
      // VUID-vkAllocateMemory-pAllocateInfo-01713 and -deviceCoherentMemory-02790
      const bool usable = size <= offered.memoryHeaps[heap].size &&
                          (properties & VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD) == 0;
      if (usable && ((allowed >> i) & 1U) != 0 && (properties & flags) == flags) return i;
    }
  }
  support::fail(Errc::out_of_memory, "Vulkan has no suitable heap of {} bytes", size);
}

std::unique_ptr<Allocator::Piece> Allocator::carve(Block& block,
                                                   const VkMemoryRequirements& needs) {
  for (auto hole = block.by_size.lower_bound({needs.size, 0}); hole != block.by_size.end();
       ++hole) {
    const auto [size, start] = *hole;
    const VkDeviceSize offset = round_up(start, needs.alignment);
    const VkDeviceSize end = offset + needs.size;
    if (end > start + size) continue;
    block.take_hole(start);
    block.add_hole(end, start + size - end);
    block.add_hole(start, offset - start);
    return std::make_unique<Piece>(*this, block, offset, needs.size);
  }
  return nullptr;
}

std::unique_ptr<Allocator::Piece> Allocator::allocate(const VkMemoryRequirements& unpadded,
                                                      Memory memory, bool is_image,
                                                      const void* chain) {
  VkMemoryRequirements needs = unpadded;
  const bool dedicated = chain != nullptr || needs.size > block_size / 4;
  // Padding leaves no slivers, which every later search would have to step over.
  if (!dedicated) needs.size = round_up(needs.size, needs.alignment);
  const VkDeviceSize size = dedicated ? needs.size : block_size;
  const Pool pool{choose_type(needs.memoryTypeBits, memory, size), is_image};
  const std::scoped_lock lock(mutex_);
  for (Block& block : blocks_) {
    if (dedicated || block.pool != pool) continue;
    if (auto piece = carve(block, needs)) return piece;
  }
  // VUID-vkAllocateMemory-maxMemoryAllocationCount-04101
  if (blocks_.size() >= vk_.adapter.properties.limits.maxMemoryAllocationCount)
    support::fail(Errc::out_of_memory, "Vulkan allows only {} allocations", blocks_.size());
  Block block{.pool = pool, .size = size, .dedicated = dedicated};
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, block.size,
                                  pool.first};
  block.memory = Owned<VkDeviceMemory>(vk_.device, vk_.AllocateMemory, vk_.FreeMemory, info,
                                       fmt::format("allocating {} bytes", block.size));
  if (chain == nullptr &&
      (vk_.adapter.memory.memoryTypes[pool.first].propertyFlags & on_host) == on_host) {
    check(vk_.MapMemory(vk_.device, block.memory, 0, VK_WHOLE_SIZE, 0,
                        reinterpret_cast<void**>(&block.mapped)),
          "vkMapMemory");
  }
  block.add_hole(0, block.size);
  return carve(blocks_.emplace_front(std::move(block)), needs);
}

void Allocator::release(Block& block, VkDeviceSize offset, VkDeviceSize size) {
  const std::scoped_lock lock(mutex_);
  if (block.holes.contains(offset + size)) size += block.take_hole(offset + size);
  if (const auto before = std::make_reverse_iterator(block.holes.lower_bound(offset));
      before != block.holes.rend() && before->first + before->second == offset) {
    offset = before->first;
    size += block.take_hole(offset);
  }
  block.add_hole(offset, size);
  const auto is_spare = [&](const Block& each) {
    return each.pool == block.pool && !each.holes.empty() &&
           each.holes.begin()->second == each.size;
  };
  // One empty block stays, so that a buffer that comes and goes costs no allocation.
  if (is_spare(block) && (block.dedicated || std::ranges::count_if(blocks_, is_spare) > 1)) {
    blocks_.remove_if([&](const Block& each) { return &each == &block; });
  }
}

}  // namespace crosskern::vulkan
