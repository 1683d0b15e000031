#include "batch.hpp"

#include <algorithm>

namespace crosskern::vulkan {
namespace {

constexpr VkImageLayout general = VK_IMAGE_LAYOUT_GENERAL;
constexpr VkPipelineStageFlags all_stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
constexpr VkAccessFlags any_access = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;

Image& image_of(backend::Image* image) { return static_cast<Image&>(*image); }

VkImageSubresourceLayers layers_of(const backend::ImageSlices& part) {
  return {image_of(part.image).aspect(), part.level, part.first, part.count};
}

VkExtent3D extent_of(const backend::ImageSlices& part) {
  const Extent extent = image_of(part.image).shape.extent_of(part.level);
  return {extent.width, extent.height, extent.depth};
}

class Recorder {
 public:
  Recorder(const Context& vk, VkCommandBuffer to, const VkDescriptorSet* sets, VkQueryPool queries)
      : vk_(vk), to_(to), next_set_(sets), queries_(queries) {}

  void operator()(const backend::Dispatch& dispatch) {
    const auto& kernel = static_cast<const Kernel&>(*dispatch.kernel);
    const bool same_kernel = last_ != nullptr && last_->kernel == dispatch.kernel;
    if (!same_kernel) vk_.CmdBindPipeline(to_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.pipeline);
    if (const VkDescriptorSet* set = next_set_++; *set != VK_NULL_HANDLE)
      vk_.CmdBindDescriptorSets(to_, VK_PIPELINE_BIND_POINT_COMPUTE, kernel.layout, 0, 1, set, 0,
                                nullptr);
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
    const Image& image = image_of(clear.target);
    change_layout(image, VK_IMAGE_LAYOUT_UNDEFINED, general);
    const VkImageSubresourceRange all = image.everything();
    const VkClearColorValue black{};
    const VkClearDepthStencilValue nearest{};
    if (describe(image.shape.format).depth) {
      vk_.CmdClearDepthStencilImage(to_, image.handle, general, &nearest, 1, &all);
    } else {
      vk_.CmdClearColorImage(to_, image.handle, general, &black, 1, &all);
    }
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
    vk_.CmdWriteTimestamp(to_, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, queries_, next_query_++);
    if (!at_start_) finish_earlier_commands();
  }

  void record(std::span<const backend::Command> commands, const Uses& uses) {
    const std::uint32_t family = vk_.adapter.queue_family;
    if (vk_.is_hosts) order_with_host();
    for (VkBuffer buffer : uses.shared)
      transfer_ownership(buffer, VK_QUEUE_FAMILY_EXTERNAL, family);
    for (const Image* image : uses.in_other_layouts) change_layout(*image, image->layout, general);
    for (const backend::Command& command : commands) {
      std::visit(*this, command);
      at_start_ = false;
    }
    for (const Image* image : uses.in_other_layouts) change_layout(*image, general, image->layout);
    for (VkBuffer buffer : uses.shared)
      transfer_ownership(buffer, family, VK_QUEUE_FAMILY_EXTERNAL);
    if (vk_.is_hosts) order_with_host();
    // A signal alone does not make writes visible to the host ("Semaphore Signaling").
    if (uses.host_reads) {
      memory_barrier(all_stages, VK_ACCESS_MEMORY_WRITE_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                     VK_ACCESS_HOST_READ_BIT);
    }
  }

 private:
  // What the host's own work does to memory is not known.
  void order_with_host() {
    memory_barrier(all_stages, VK_ACCESS_MEMORY_WRITE_BIT, all_stages, any_access);
  }

  void memory_barrier(VkPipelineStageFlags before, VkAccessFlags written,
                      VkPipelineStageFlags after, VkAccessFlags seen) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, seen};
    vk_.CmdPipelineBarrier(to_, before, after, 0, 1, &barrier, 0, nullptr, 0, nullptr);
  }

  // Between submissions, shared buffers belong to whichever device uses them next.
  void transfer_ownership(VkBuffer buffer, std::uint32_t from, std::uint32_t to) {
    const VkBufferMemoryBarrier barrier{VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
                                        nullptr,
                                        VK_ACCESS_MEMORY_WRITE_BIT,
                                        any_access,
                                        from,
                                        to,
                                        buffer,
                                        0,
                                        VK_WHOLE_SIZE};
    vk_.CmdPipelineBarrier(to_, all_stages, all_stages, 0, 0, nullptr, 1, &barrier, 0, nullptr);
  }

  void change_layout(const Image& image, VkImageLayout from, VkImageLayout to) {
    const VkImageMemoryBarrier barrier{VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                       nullptr,
                                       VK_ACCESS_MEMORY_WRITE_BIT,
                                       any_access,
                                       from,
                                       to,
                                       VK_QUEUE_FAMILY_IGNORED,
                                       VK_QUEUE_FAMILY_IGNORED,
                                       image.handle,
                                       image.everything()};
    vk_.CmdPipelineBarrier(to_, all_stages, all_stages, 0, 0, nullptr, 0, nullptr, 1, &barrier);
  }

  static VkBuffer handle(const backend::Range& range) {
    return static_cast<const Buffer*>(range.buffer)->handle;
  }

  void finish_earlier_commands() { memory_barrier(all_stages, 0, all_stages, 0); }

  const Context& vk_;
  VkCommandBuffer to_;
  const VkDescriptorSet* next_set_;
  VkQueryPool queries_;
  const backend::Dispatch* last_ = nullptr;
  std::uint32_t next_query_ = 0;
  bool at_start_ = true;
};

}  // namespace

void record_barrier(const Context& vk, VkCommandBuffer target, backend::Barrier barrier) {
  Recorder(vk, target, nullptr, VK_NULL_HANDLE)(barrier);
}

CommandPool::CommandPool(const Context& context) : vk(context) {
  const VkCommandPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = vk.adapter.queue_family};
  handle = CROSSKERN_VK_CREATE(vk, CommandPool, info);
}

VkCommandBuffer CommandPool::begin(VkCommandBufferUsageFlags usage) {
  const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               nullptr, handle, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(vk.AllocateCommandBuffers(vk.device, &allocation, &commands), "vkAllocateCommandBuffers");
  const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = usage};
  const VkResult result = vk.BeginCommandBuffer(commands, &info);
  if (result != VK_SUCCESS) vk.FreeCommandBuffers(vk.device, handle, 1, &commands);
  check(result, "vkBeginCommandBuffer");
  return commands;
}

Batch::Batch(const Context& vk, CommandPool& pool, Samplers& samplers,
             std::span<const backend::Command> commands)
    : vk_(vk), pool_(pool), commands_(commands), descriptors_(vk, samplers) {
  for (const backend::Command& command : commands) {
    if (std::holds_alternative<backend::Timestamp>(command)) ticks_.push_back(0);
  }
  if (ticks_.empty()) return;
  const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = static_cast<std::uint32_t>(ticks_.size())};
  queries_ = CROSSKERN_VK_CREATE(vk_, QueryPool, info);
}

Batch::~Batch() {
  const std::scoped_lock lock(pool_.mutex);
  if (handle != VK_NULL_HANDLE) vk_.FreeCommandBuffers(vk_.device, pool_.handle, 1, &handle);
}

void Batch::bind() {
  uses_.find(commands_);
  descriptors_.write(commands_);
}

void Batch::record() {
  const std::scoped_lock lock(pool_.mutex);
  if (VkCommandBuffer old = std::exchange(handle, VK_NULL_HANDLE))
    vk_.FreeCommandBuffers(vk_.device, pool_.handle, 1, &old);
  VkCommandBuffer commands = pool_.begin(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
  record_into(commands);
  const VkResult result = vk_.EndCommandBuffer(commands);
  if (result != VK_SUCCESS) vk_.FreeCommandBuffers(vk_.device, pool_.handle, 1, &commands);
  check(result, "vkEndCommandBuffer");
  handle = commands;
}

void Batch::record_into(VkCommandBuffer target) const {
  if (!ticks_.empty())
    vk_.CmdResetQueryPool(target, queries_, 0, static_cast<std::uint32_t>(ticks_.size()));
  Recorder(vk_, target, descriptors_.sets.data(), queries_).record(commands_, uses_);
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
