#include "batch.hpp"

#include <algorithm>

#include "formats.hpp"
#include "kernel.hpp"

namespace crosskern::vulkan {
namespace {

constexpr VkImageSubresourceRange whole_image{VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS,
                                              0, VK_REMAINING_ARRAY_LAYERS};
constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

Image& image_of(backend::Image* image) { return static_cast<Image&>(*image); }

VkImageSubresourceLayers layers_of(const backend::ImageLayers& part) {
  return {VK_IMAGE_ASPECT_COLOR_BIT, part.level, part.first_layer, part.layers};
}

VkExtent3D extent_of(const backend::ImageLayers& part) {
  const auto [width, height, depth] = image_of(part.image).description.sides(part.level);
  return {width, height, depth};
}

bool holds_integers(Format format) { return describe(format).sampled != Scalar::f32; }

// A sampler's border must be of its texture's kind ("Instruction/Format/Sampler/Image View
// Validation"). A separate sampler may meet any of the separate textures.
bool has_only_integer_textures(const Kernel& kernel,
                               std::span<const backend::Descriptor> descriptors) {
  for (const VkDescriptorSetLayoutBinding& binding : kernel.bindings) {
    if (binding.descriptorType == VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE &&
        !holds_integers(descriptors[0].format))
      return false;
    descriptors = descriptors.subspan(binding.descriptorCount);
  }
  return true;
}

// Calls `visit` with each buffer that a command names.
template <class Visit>
void for_each_buffer(const backend::Command& command, const Visit& visit) {
  const auto take = [&]<class T>(const T& part) {
    if constexpr (std::is_same_v<T, backend::Range>) {
      if (part.buffer != nullptr) visit(static_cast<const Buffer&>(*part.buffer));
    }
  };
  std::visit(
      [&](const auto& each) {
        if constexpr (requires { each.descriptors; }) {
          for (const backend::Descriptor& descriptor : each.descriptors) take(descriptor.range);
          take(each.indirect);
        } else if constexpr (requires { each.from; }) {
          take(each.from);
          take(each.to);
        } else if constexpr (requires { each.target; }) {
          take(each.target);
        }
      },
      command);
}

}  // namespace

class Recorder {
 public:
  Recorder(Batch& batch, Samplers& samplers)
      : batch_(batch), vk_(batch.vk_), to_(batch.handle), samplers_(samplers) {}

  void operator()(const backend::Dispatch& dispatch) {
    const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
    const bool same_kernel = last_ != nullptr && last_->kernel == dispatch.kernel;
    if (!same_kernel) vk_.CmdBindPipeline(to_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline);
    if (!dispatch.descriptors.empty() &&
        !(same_kernel && last_->descriptors == dispatch.descriptors)) {
      bind(kernel, dispatch.descriptors);
    }
    if (!dispatch.push.empty() && !(same_kernel && last_->push == dispatch.push)) {
      vk_.CmdPushConstants(to_, kernel.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           static_cast<std::uint32_t>(dispatch.push.size()), dispatch.push.data());
    }
    last_ = &dispatch;
    if (dispatch.indirect.buffer != nullptr) {
      vk_.CmdDispatchIndirect(to_, handle(dispatch.indirect), dispatch.indirect.offset);
    } else {
      vk_.CmdDispatch(to_, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
    }
  }

  void operator()(const backend::CopyBuffer& copy) {
    const VkBufferCopy region{copy.from.offset, copy.to.offset, copy.from.size};
    vk_.CmdCopyBuffer(to_, handle(copy.from), handle(copy.to), 1, &region);
  }

  void operator()(const backend::CopyToImage& copy) {
    const VkBufferImageCopy region{copy.from.offset,   0,  0,
                                   layers_of(copy.to), {}, extent_of(copy.to)};
    vk_.CmdCopyBufferToImage(to_, handle(copy.from), image_of(copy.to.image).handle, general, 1,
                             &region);
  }

  void operator()(const backend::CopyFromImage& copy) {
    const VkBufferImageCopy region{copy.to.offset,       0,  0,
                                   layers_of(copy.from), {}, extent_of(copy.from)};
    vk_.CmdCopyImageToBuffer(to_, image_of(copy.from.image).handle, general, handle(copy.to), 1,
                             &region);
  }

  void operator()(const backend::CopyImage& copy) {
    const VkImageCopy region{
        layers_of(copy.from), {}, layers_of(copy.to), {}, extent_of(copy.from)};
    vk_.CmdCopyImage(to_, image_of(copy.from.image).handle, general, image_of(copy.to.image).handle,
                     general, 1, &region);
  }

  void operator()(const backend::Fill& fill) {
    vk_.CmdFillBuffer(to_, handle(fill.target), fill.target.offset, fill.target.size, fill.word);
  }

  void operator()(const backend::ClearImage& clear) {
    VkImage image = image_of(clear.target).handle;
    const VkImageMemoryBarrier layout{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                      nullptr,
                                      0,
                                      VK_ACCESS_TRANSFER_WRITE_BIT,
                                      VK_IMAGE_LAYOUT_UNDEFINED,
                                      general,
                                      VK_QUEUE_FAMILY_IGNORED,
                                      VK_QUEUE_FAMILY_IGNORED,
                                      image,
                                      whole_image};
    vk_.CmdPipelineBarrier(to_, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT,
                           0, 0, nullptr, 0, nullptr, 1, &layout);
    const VkClearColorValue zero{};
    vk_.CmdClearColorImage(to_, image, general, &zero, 1, &whole_image);
  }

  void operator()(const backend::Barrier& barrier) {
    VkPipelineStageFlags stages = 0;
    VkAccessFlags reads = 0;
    VkAccessFlags writes = 0;
    const auto add = [&](std::uint32_t uses, VkPipelineStageFlags stage, VkAccessFlags read,
                         VkAccessFlags write) {
      if ((barrier.uses & uses) == 0) return;
      stages |= stage;
      reads |= read;
      writes |= write;
    };
    add(backend::use_storage_buffer | backend::use_storage_image | backend::use_sampled_image,
        VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_READ_BIT,
        VK_ACCESS_SHADER_WRITE_BIT);
    add(backend::use_uniform_buffer, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
        VK_ACCESS_UNIFORM_READ_BIT, 0);
    add(backend::use_indirect, VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
        VK_ACCESS_INDIRECT_COMMAND_READ_BIT, 0);
    add(backend::use_transfer, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_READ_BIT,
        VK_ACCESS_TRANSFER_WRITE_BIT);
    memory_barrier(stages, writes, stages, reads | writes);
  }

  // A timestamp does not hold back later commands, whose time would count for the earlier ones.
  // One that starts the list has only other submissions before it. There the barrier comes first,
  // so that its own time is not measured.
  void operator()(const backend::Timestamp&) {
    if (at_start_) finish_earlier_commands();
    vk_.CmdWriteTimestamp(to_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, batch_.queries_,
                          next_query_++);
    if (!at_start_) finish_earlier_commands();
  }

  void record(std::span<const backend::Command> commands) {
    for (const backend::Command& command : commands) {
      std::visit(*this, command);
      at_start_ = false;
    }
  }

  void memory_barrier(VkPipelineStageFlags before, VkAccessFlags written,
                      VkPipelineStageFlags after, VkAccessFlags seen) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, seen};
    vk_.CmdPipelineBarrier(to_, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  }

  // Between submissions, shared buffers belong to whichever device uses them next.
  void transfer_ownership(const std::set<VkBuffer>& buffers, std::uint32_t from, std::uint32_t to) {
    std::vector<VkBufferMemoryBarrier> barriers;
    for (VkBuffer buffer : buffers) {
      barriers.push_back({VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, nullptr,
                          VK_ACCESS_MEMORY_WRITE_BIT, any_access, from, to, buffer, 0,
                          VK_WHOLE_SIZE});
    }
    if (barriers.empty()) return;
    vk_.CmdPipelineBarrier(
        to_, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr,
        static_cast<std::uint32_t>(barriers.size()), barriers.data(), 0, nullptr);
  }

 private:
  static VkBuffer handle(const backend::Range& range) {
    return static_cast<const Buffer*>(range.buffer)->handle;
  }

  void finish_earlier_commands() {
    memory_barrier(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0);
  }

  void bind(const Kernel& kernel, const std::vector<backend::Descriptor>& descriptors) {
    const VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr,
                                           batch_.descriptors_, 1, kernel.set_layout.address()};
    VkDescriptorSet set = VK_NULL_HANDLE;
    check(vk_.AllocateDescriptorSets(vk_.device, &info, &set), "vkAllocateDescriptorSets");

    // A write reads only the one of these three that fits its type.
    std::vector<VkDescriptorBufferInfo> buffers(descriptors.size());
    std::vector<VkDescriptorImageInfo> images(descriptors.size());
    std::vector<VkBufferView> views(descriptors.size());
    std::vector<VkWriteDescriptorSet> writes;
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
        if (type == VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER ||
            type == VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER) {
          const VkBufferViewCreateInfo view{VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                            nullptr,
                                            0,
                                            handle(range),
                                            native(format),
                                            range.offset,
                                            range.size};
          views[i] = batch_.views_.emplace_back(CROSSKERN_VK_CREATE(vk_, BufferView, view));
        } else if (range.buffer != nullptr) {
          buffers[i] = {handle(range), range.offset, range.size};
        }
        if (image != nullptr) images[i] = {VK_NULL_HANDLE, image_of(image).view(part), general};
        if (type == VK_DESCRIPTOR_TYPE_SAMPLER ||
            type == VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER) {
          images[i].sampler =
              samplers_.get(sampler,
                            image != nullptr ? holds_integers(format)
                                             : has_only_integer_textures(kernel, descriptors),
                            has_levels);
        }
      }
    }
    vk_.UpdateDescriptorSets(vk_.device, static_cast<std::uint32_t>(writes.size()), writes.data(),
                             0, nullptr);
    vk_.CmdBindDescriptorSets(to_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout, 0, 1, &set, 0,
                              nullptr);
  }

  Batch& batch_;
  const Context& vk_;
  VkCommandBuffer to_;
  Samplers& samplers_;
  const backend::Dispatch* last_ = nullptr;
  std::uint32_t next_query_ = 0;
  bool at_start_ = true;
};

CommandPool::CommandPool(const Context& vk) {
  const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = vk.adapter.queue_family};
  handle = CROSSKERN_VK_CREATE(vk, CommandPool, info);
}

Batch::~Batch() {
  const std::scoped_lock lock(pool_.mutex);
  if (handle != VK_NULL_HANDLE) vk_.FreeCommandBuffers(vk_.device, pool_.handle, 1, &handle);
}

void Batch::create_pools(std::span<const backend::Command> commands) {
  std::map<VkDescriptorType, std::uint32_t> counts;
  std::uint32_t sets = 0;
  for (const backend::Command& command : commands) {
    if (std::holds_alternative<backend::Timestamp>(command)) ticks_.push_back(0);
    const auto* dispatch = std::get_if<backend::Dispatch>(&command);
    if (dispatch == nullptr) continue;
    ++sets;
    for (const auto& binding : static_cast<const Kernel*>(dispatch->kernel)->bindings) {
      counts[binding.descriptorType] += binding.descriptorCount;
    }
  }
  if (!counts.empty()) {
    std::vector<VkDescriptorPoolSize> sizes;
    for (const auto& [type, count] : counts) sizes.push_back({type, count});
    const VkDescriptorPoolCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr,     0, sets,
        static_cast<std::uint32_t>(sizes.size()),      sizes.data()};
    descriptors_ = CROSSKERN_VK_CREATE(vk_, DescriptorPool, info);
  }
  if (!ticks_.empty()) {
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = static_cast<std::uint32_t>(ticks_.size())};
    queries_ = CROSSKERN_VK_CREATE(vk_, QueryPool, info);
  }
}

void Batch::record(std::span<const backend::Command> commands, Samplers& samplers) {
  create_pools(commands);
  std::set<VkBuffer> shared;
  bool reads_back = false;
  for (const backend::Command& command : commands) {
    for_each_buffer(command, [&](const Buffer& buffer) {
      if (buffer.memory == backend::Memory::shareable) shared.insert(buffer.handle);
      reads_back = reads_back || buffer.memory == backend::Memory::readback;
    });
  }

  const std::scoped_lock lock(pool_.mutex);
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, pool_.handle,
                                               VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  check(vk_.AllocateCommandBuffers(vk_.device, &allocation, &handle), "vkAllocateCommandBuffers");
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  check(vk_.BeginCommandBuffer(handle, &begin), "vkBeginCommandBuffer");
  if (!ticks_.empty())
    vk_.CmdResetQueryPool(handle, queries_, 0, static_cast<std::uint32_t>(ticks_.size()));
  Recorder recorder(*this, samplers);
  recorder.transfer_ownership(shared, VK_QUEUE_FAMILY_EXTERNAL, vk_.adapter.queue_family);
  recorder.record(commands);
  recorder.transfer_ownership(shared, vk_.adapter.queue_family, VK_QUEUE_FAMILY_EXTERNAL);
  // A signal alone does not make writes visible to the host ("Semaphore Signaling").
  if (reads_back) {
    recorder.memory_barrier(VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
                            VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT);
  }
  check(vk_.EndCommandBuffer(handle), "vkEndCommandBuffer");
}

void Batch::read_timestamps(std::span<double> seconds) {
  check(vk_.GetQueryPoolResults(vk_.device, queries_, 0, static_cast<std::uint32_t>(ticks_.size()),
                                ticks_.size() * 8, ticks_.data(), 8,
                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "vkGetQueryPoolResults");
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - vk_.adapter.timestamp_bits);
  std::ranges::transform(ticks_, seconds.begin(), [&](std::uint64_t ticks) {
    return static_cast<double>((ticks - ticks_[0]) & mask) *
           vk_.adapter.properties.limits.timestampPeriod * 1e-9;
  });
}

}  // namespace crosskern::vulkan
