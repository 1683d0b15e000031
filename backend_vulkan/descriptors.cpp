#include "descriptors.hpp"

#include <algorithm>
#include <memory_resource>

#include "formats.hpp"
#include "support/fail.hpp"
#include "support/sampler.hpp"

namespace crosskern::vulkan {
namespace {

bool holds_integers(Format format) { return describe(format).sampled != Scalar::f32; }

// A sampler's border must be of its texture's kind ("Instruction/Format/Sampler/Image View
// Validation"). A separate sampler may meet any of the separate textures.
bool meets_integers(const Sampler& sampler, const Kernel& kernel,
                    std::span<const backend::Descriptor> descriptors) {
  bool integers = false;
  bool floats = false;
  for (const VkDescriptorSetLayoutBinding& binding : kernel.bindings) {
    if (binding.descriptorType == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE)
      (holds_integers(descriptors[0].format) ? integers : floats) = true;
    descriptors = descriptors.subspan(binding.descriptorCount);
  }
  if (integers && floats && sampler.border != Border::transparent_black &&
      std::ranges::count(support::addresses(sampler), Address::clamp_to_border) != 0) {
    support::fail(Errc::unsupported,
                  "a separate sampler has the border {}, which on Vulkan is either of floats or of "
                  "integers, and the shader has separate textures of both; use combined samplers",
                  name(sampler.border));
  }
  return integers && !floats;
}

}  // namespace

Descriptors::~Descriptors() {
  constexpr std::size_t most_spare_pools = 128;
  if (!spare_ || pool_ == VK_NULL_HANDLE) return;
  const std::scoped_lock lock(spare_->mutex);
  if (spare_->pools.size() < most_spare_pools &&
      vk_.ResetDescriptorPool(vk_.device, pool_, 0) == VK_SUCCESS)
    spare_->pools.push_back(std::move(pool_));
}

void Descriptors::create_pool(std::span<const backend::Command> commands) {
  if (const auto* only =
          commands.size() == 1 ? std::get_if<backend::Dispatch>(commands.data()) : nullptr) {
    spare_ = static_cast<const Kernel*>(only->kernel)->spare;
    const std::scoped_lock lock(spare_->mutex);
    if (!spare_->pools.empty()) {
      pool_ = std::move(spare_->pools.back());
      spare_->pools.pop_back();
      return;
    }
  }
  std::map<VkDescriptorType, std::uint32_t> counts;
  std::uint32_t dispatches = 0;
  for (const backend::Command& command : commands) {
    const auto* dispatch = std::get_if<backend::Dispatch>(&command);
    if (dispatch == nullptr) continue;
    ++dispatches;
    for (const auto& binding : static_cast<const Kernel*>(dispatch->kernel)->bindings)
      counts[binding.descriptorType] += binding.descriptorCount;
  }
  if (counts.empty()) return;
  std::vector<VkDescriptorPoolSize> sizes;
  for (const auto& [type, count] : counts) sizes.push_back({type, count});
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = dispatches,
                                        .poolSizeCount = static_cast<std::uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  pool_ = CROSSKERN_VK_CREATE(vk_, DescriptorPool, info);
}

void Descriptors::write(std::span<const backend::Command> commands) {
  if (pool_ == VK_NULL_HANDLE) {
    create_pool(commands);
  } else {
    check(vk_.ResetDescriptorPool(vk_.device, pool_, 0), "vkResetDescriptorPool");
  }
  sets.clear();
  views_.clear();
  const backend::Dispatch* last = nullptr;
  for (const backend::Command& command : commands) {
    const auto* dispatch = std::get_if<backend::Dispatch>(&command);
    if (dispatch == nullptr) continue;
    const bool is_bound =
        dispatch->descriptors.empty() || (last != nullptr && last->kernel == dispatch->kernel &&
                                          last->descriptors == dispatch->descriptors);
    sets.push_back(
        is_bound ? VK_NULL_HANDLE
                 : make_set(static_cast<const Kernel&>(*dispatch->kernel), dispatch->descriptors));
    last = dispatch;
  }
}

VkDescriptorSet Descriptors::make_set(const Kernel& kernel,
                                      std::span<const backend::Descriptor> descriptors) {
  const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                         pool_, 1, kernel.set_layout.address()};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check(vk_.AllocateDescriptorSets(vk_.device, &info, &set), "vkAllocateDescriptorSets");

  std::array<std::byte, 8192> room;  // Enough for some 60 descriptors.
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  // A write reads only the one of these three that fits its type.
  std::pmr::vector<VkDescriptorBufferInfo> buffers(descriptors.size(), &memory);
  std::pmr::vector<VkDescriptorImageInfo> images(descriptors.size(), &memory);
  std::pmr::vector<VkBufferView> views(descriptors.size(), &memory);
  std::pmr::vector<VkWriteDescriptorSet> writes(&memory);
  writes.reserve(kernel.bindings.size());
  // A separate sampler may meet any of the textures.
  const bool has_levels = std::ranges::any_of(
      descriptors, [](const backend::Descriptor& each) { return each.view.levels > 1; });
  std::size_t i = 0;
  for (const VkDescriptorSetLayoutBinding& binding : kernel.bindings) {
    const VkDescriptorType type = binding.descriptorType;
    writes.push_back({VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, binding.binding, 0,
                      binding.descriptorCount, type, &images[i], &buffers[i], &views[i]});
    for (const std::size_t end = i + binding.descriptorCount; i < end; ++i) {
      const auto& [range, image, sampler, format, part] = descriptors[i];
      const auto* buffer = static_cast<const Buffer*>(range.buffer);
      if (type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER ||
          type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER) {
        const VkBufferViewCreateInfo view{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                          nullptr,
                                          0,
                                          buffer->handle,
                                          native(format),
                                          range.offset,
                                          range.size};
        views[i] = views_.emplace_back(CROSSKERN_VK_CREATE(vk_, BufferView, view));
      } else if (buffer != nullptr) {
        // A uniform block is rounded up, perhaps past the end of a host's buffer.
        buffers[i] = {buffer->handle, range.offset,
                      std::min(range.size, buffer->size - range.offset)};
      }
      if (image != nullptr)
        images[i] = {VK_NULL_HANDLE, static_cast<Image*>(image)->view(part),
                     VK_IMAGE_LAYOUT_GENERAL};
      if (type == VK_DESCRIPTOR_TYPE_SAMPLER || type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
        images[i].sampler =
            samplers_.get(sampler,
                          image != nullptr ? holds_integers(format)
                                           : meets_integers(sampler, kernel, descriptors),
                          has_levels);
      }
    }
  }
  vk_.UpdateDescriptorSets(vk_.device, static_cast<std::uint32_t>(writes.size()), writes.data(), 0,
                           nullptr);
  return set;
}

}  // namespace crosskern::vulkan
