#include "uses.hpp"

#include <algorithm>

#include "kernel.hpp"
#include "support/fail.hpp"

namespace crosskern::vulkan {
namespace {

struct Need {
  VkFlags flag;
  const char* name;
};
#define NEED(flag) (Need{flag, #flag})

Need need_of(VkDescriptorType type) {
  switch (type) {
    case VK_DESCRIPTOR_TYPE_STORAGE_BUFFER: return NEED(VK_BUFFER_USAGE_STORAGE_BUFFER_BIT);
    case VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER: return NEED(VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT);
    case VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER:
      return NEED(VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT);
    case VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER:
      return NEED(VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT);
    case VK_DESCRIPTOR_TYPE_STORAGE_IMAGE: return NEED(VK_IMAGE_USAGE_STORAGE_BIT);
    default: return NEED(VK_IMAGE_USAGE_SAMPLED_BIT);
  }
}

class Finder {
 public:
  explicit Finder(Uses& uses) : uses_(uses) {}

  void operator()(const backend::Dispatch& dispatch) {
    auto descriptor = dispatch.descriptors.begin();
    for (const auto& binding : static_cast<const Kernel*>(dispatch.kernel)->bindings) {
      for (std::uint32_t i = 0; i < binding.descriptorCount; ++i, ++descriptor) {
        take(descriptor->range.buffer, need_of(binding.descriptorType));
        take(descriptor->image, need_of(binding.descriptorType));
      }
    }
    take(dispatch.indirect.buffer, NEED(VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT));
  }
  void operator()(const backend::Fill& fill) { target(fill.target); }
  void operator()(const auto& command) {
    if constexpr (requires { command.from; }) {
      source(command.from);
      target(command.to);
    }
  }

 private:
  void source(const backend::Range& from) {
    take(from.buffer, NEED(VK_BUFFER_USAGE_TRANSFER_SRC_BIT));
  }
  void target(const backend::Range& to) { take(to.buffer, NEED(VK_BUFFER_USAGE_TRANSFER_DST_BIT)); }
  void source(const backend::ImageSlices& from) {
    take(from.image, NEED(VK_IMAGE_USAGE_TRANSFER_SRC_BIT));
  }
  void target(const backend::ImageSlices& to) {
    take(to.image, NEED(VK_IMAGE_USAGE_TRANSFER_DST_BIT));
  }

  static void require(const auto& resource, Need need) {
    if ((resource.usage & need.flag) != 0) return;
    support::fail(Errc::invalid_argument, "this work needs {}, which the host's '{}' lacks",
                  need.name, resource.label);
  }

  void take(const backend::Buffer* given, Need need) {
    if (given == nullptr) return;
    const auto& buffer = static_cast<const Buffer&>(*given);
    require(buffer, need);
    uses_.host_reads = uses_.host_reads || buffer.memory == backend::Memory::readback ||
                       buffer.memory == backend::Memory::mapped;
    if (buffer.memory == backend::Memory::shareable &&
        std::ranges::count(uses_.shared, VkBuffer{buffer.handle}) == 0)
      uses_.shared.push_back(buffer.handle);
  }

  void take(const backend::Image* given, Need need) {
    if (given == nullptr) return;
    const auto& image = static_cast<const Image&>(*given);
    require(image, need);
    if (image.layout != VK_IMAGE_LAYOUT_GENERAL &&
        std::ranges::count(uses_.in_other_layouts, image.identity, &Image::identity) == 0)
      uses_.in_other_layouts.push_back(&image);
  }

  Uses& uses_;
};

}  // namespace

void Uses::find(std::span<const backend::Command> commands) {
  shared.clear();
  in_other_layouts.clear();
  host_reads = false;
  Finder finder(*this);
  for (const backend::Command& command : commands) std::visit(finder, command);
}

}  // namespace crosskern::vulkan
