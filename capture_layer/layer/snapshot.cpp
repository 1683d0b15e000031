#include "capture_layer/layer/snapshot.hpp"

#include <algorithm>
#include <atomic>

namespace crosskern::capture {
namespace {

using Progress = Staging::Progress;

// These return why the layer cannot copy what they are given, or nothing.
std::string describe_buffer(const Element& element, Descriptor& out) {
  const auto buffer = element.buffer.lock();
  if (!buffer) return "holds no buffer";
  if (!buffer->can_copy) return "holds a buffer that cannot be copied";
  const std::uint64_t rest = buffer->size - std::min(buffer->size, element.offset);
  if (rest == 0 || (element.range != VK_WHOLE_SIZE && element.range > rest))
    return "holds a range that is outside its buffer";
  out.memory = buffer->memory;
  out.offset = buffer->offset + element.offset;
  out.size = std::min(element.range, rest);
  return "";
}

std::string describe_image(const Element& element, Descriptor& out) {
  const auto image = element.image.lock();
  if (!image) return "holds no image, or one of a swapchain";
  if (!image->can_copy) return "holds an image that cannot be copied";
  if (image->info.samples != VK_SAMPLE_COUNT_1_BIT) return "holds a multisampled image";
  if (image->info.imageType == VK_IMAGE_TYPE_3D && element.view.type != VK_IMAGE_VIEW_TYPE_3D)
    return "holds slices of a 3D image";
  if ((image->info.flags & VK_IMAGE_CREATE_BLOCK_TEXEL_VIEW_COMPATIBLE_BIT) != 0)
    return "holds a compressed image";
  out.memory = reinterpret_cast<std::uint64_t>(image->handle);
  return "";
}

std::string add_slot(const Commands& state, const Slot& slot, std::uint32_t index, Offer& offer,
                     std::vector<Element>& sources) {
  const auto bound = state.sets.find(slot.set);
  const Set* set = bound != state.sets.end() ? bound->second.set.get() : nullptr;
  if (set == nullptr || !set->layout->contains(slot.binding))
    return "is not bound, or lies in a descriptor buffer";
  const Binding& binding = set->layout->at(slot.binding);
  if (binding.changes_late) return "may be updated after it is bound";
  if (binding.type > VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC)
    return "is an inline or mutable descriptor";
  for (std::uint32_t i = 0; i < (slot.count != 0 ? slot.count : binding.count); ++i) {
    // An array without a size ends with what was written.
    if (slot.count == 0 && i != 0 &&
        set->elements.lower_bound({slot.binding, i}) ==
            set->elements.lower_bound({slot.binding + 1, 0}))
      break;
    Element& element = sources.emplace_back(lookup(set->elements, {slot.binding, i}));
    element.offset += lookup(bound->second.dynamic_offsets, {slot.binding, i});
    if (i < binding.immutable_samplers.size()) element.sampler = binding.immutable_samplers[i];
    Descriptor& out = offer.descriptors.emplace_back(Descriptor{
        .slot = index, .format = element.format, .view = element.view, .sampler = element.sampler});
    if (binding.type == VK_DESCRIPTOR_TYPE_SAMPLER) continue;
    std::string problem = binding.type <= VK_DESCRIPTOR_TYPE_STORAGE_IMAGE
                              ? describe_image(element, out)
                              : describe_buffer(element, out);
    if (!problem.empty()) return problem;
  }
  return "";
}

std::string complete(const Device& d, const Commands& state, const Grid& grid, Offer& offer,
                     std::vector<Element>& sources) {
  if (grid.has_base) return "its work groups start from a base";
  if (state.is_conditional) return "it is under conditional rendering";
  if (const auto counts = lookup(d.buffers, grid.indirect);
      offer.is_indirect && !(counts && counts->can_copy))
    return "its indirect counts cannot be copied";
  const std::vector<Slot>& slots = state.program->needs->slots;
  for (std::uint32_t i = 0; i < slots.size(); ++i) {
    const std::string problem = add_slot(state, slots[i], i, offer, sources);
    if (problem.empty()) continue;
    return "binding " + std::to_string(slots[i].set) + "." + std::to_string(slots[i].binding) +
           " " + problem;
  }
  if (!state.program->needs->uses_addresses) return "";
  for (const auto& [handle, buffer] : d.buffers) {
    if (buffer->address == 0) continue;
    Descriptor& out = offer.descriptors.emplace_back(
        Descriptor{.slot = static_cast<std::uint32_t>(slots.size()), .address = buffer->address});
    // Without a size, the recorder refuses the dispatch if it may reach this buffer.
    describe_buffer(sources.emplace_back(Element{.buffer = buffer, .range = VK_WHOLE_SIZE}), out);
  }
  return "";
}

}  // namespace

std::shared_ptr<Snapshot> Snapshot::begin(Device& d, VkCommandBuffer commands, const Grid& grid) {
  Commands& state = d.commands[commands];
  if (!state.program) state.program = std::make_shared<Program>();  // It is listed as unreadable.
  Program& program = *state.program;
  if (program.is_finished) return nullptr;
  Channel& channel = recorder();
  if (!channel.is_open()) return nullptr;
  if (!program.needs) {
    channel.send(Request::pipeline, program.pipeline);
    program.needs = channel.receive<Needs>();
  }
  Offer offer{.kernel = program.needs->kernel,
              .push = state.push,
              .groups = grid.groups,
              .is_indirect = grid.indirect != VK_NULL_HANDLE};
  for (const auto& other : state.snapshots) offer.earlier += other->kernel_ == offer.kernel ? 1 : 0;
  std::vector<Element> sources;
  offer.problem = complete(d, state, grid, offer, sources);
  channel.send(Request::offer, offer);
  Plan plan = channel.receive<Plan>();
  program.is_finished = plan.is_finished;
  if (plan.id == 0) return nullptr;

  auto snapshot = std::make_shared<Snapshot>(d, offer.kernel, std::move(plan), std::move(sources));
  if (!snapshot->allocate()) {
    snapshot->give_up("the device has no memory for the copies");
    return nullptr;
  }
  const auto reprieve = [&](auto& all, std::uint64_t key) {
    std::shared_ptr<Reprieve> held = all[key].lock();
    all[key] = snapshot->reprieves_.emplace_back(held ? held : std::make_shared<Reprieve>());
  };
  for (std::size_t i = 0; i < offer.descriptors.size(); ++i) {
    if (offer.descriptors[i].address == 0 || snapshot->plan_.copies[i].size == 0) continue;
    const auto buffer = snapshot->sources_[i].buffer.lock();
    reprieve(d.reprieved_buffers, reinterpret_cast<std::uint64_t>(buffer->handle));
    reprieve(d.reprieved_memory, buffer->memory);
  }
  snapshot->grid_ = grid;
  snapshot->copy_all(commands, Progress::has_inputs);
  return state.snapshots.emplace_back(std::move(snapshot));
}

Snapshot::~Snapshot() {
  recorder().send(Request::dropped, plan_.id);
  device_.function<PFN_vkDestroyBuffer>("vkDestroyBuffer")(device_.handle, buffer_, nullptr);
  device_.function<PFN_vkFreeMemory>("vkFreeMemory")(device_.handle, memory_, nullptr);
}

bool Snapshot::allocate() {
  const Device& d = device_;
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = plan_.size,
                                .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  VkBuffer buffer = VK_NULL_HANDLE;
  if (d.function<PFN_vkCreateBuffer>("vkCreateBuffer")(d.handle, &info, nullptr, &buffer) !=
      VK_SUCCESS)
    return false;
  buffer_ = buffer;
  VkMemoryRequirements needs;
  d.function<PFN_vkGetBufferMemoryRequirements>("vkGetBufferMemoryRequirements")(d.handle, buffer,
                                                                                 &needs);
  // Vulkan promises a coherent type. The host reads a cached one far sooner.
  constexpr VkFlags coherent =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  VkMemoryAllocateInfo wanted{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size};
  for (const VkFlags flags : {coherent, coherent | VK_MEMORY_PROPERTY_HOST_CACHED_BIT}) {
    for (std::uint32_t i = d.memory.memoryTypeCount; i-- > 0;) {
      if ((needs.memoryTypeBits >> i & 1U) != 0 &&
          (d.memory.memoryTypes[i].propertyFlags & flags) == flags)
        wanted.memoryTypeIndex = i;
    }
  }
  VkDeviceMemory memory = VK_NULL_HANDLE;
  if (d.function<PFN_vkAllocateMemory>("vkAllocateMemory")(d.handle, &wanted, nullptr, &memory) !=
      VK_SUCCESS)
    return false;
  memory_ = memory;
  return d.function<PFN_vkBindBufferMemory>("vkBindBufferMemory")(d.handle, buffer, memory, 0) ==
             VK_SUCCESS &&
         d.function<PFN_vkMapMemory>("vkMapMemory")(d.handle, memory, 0, VK_WHOLE_SIZE, 0,
                                                    reinterpret_cast<void**>(&staging_)) ==
             VK_SUCCESS;
}

// Orders everything before it with everything after it, the host's reads included.
void Snapshot::barrier(VkCommandBuffer commands, const VkImageMemoryBarrier* image) const {
  const VkMemoryBarrier all{
      VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
      VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  device_.function<PFN_vkCmdPipelineBarrier>("vkCmdPipelineBarrier")(
      commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
      VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr,
      image != nullptr ? 1 : 0, image);
}

void Snapshot::copy_buffer(VkCommandBuffer commands, VkBuffer source,
                           const VkBufferCopy& range) const {
  device_.function<PFN_vkCmdCopyBuffer>("vkCmdCopyBuffer")(commands, source, buffer_, 1, &range);
}

void Snapshot::copy_image(VkCommandBuffer commands, const Element& source, std::uint64_t offset,
                          std::uint64_t size) const {
  const auto image = source.image.lock();
  const VkImageSubresourceRange& range = source.view.range;
  const bool changes_layout = source.layout != VK_IMAGE_LAYOUT_GENERAL;
  VkImageMemoryBarrier change{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
      .oldLayout = source.layout,
      .newLayout = changes_layout ? VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL : source.layout,
      .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
      .image = image->handle,
      .subresourceRange = range};
  // Planes that share their memory change their layout together.
  if ((image->info.flags & VK_IMAGE_CREATE_DISJOINT_BIT) == 0 &&
      range.aspectMask != VK_IMAGE_ASPECT_DEPTH_BIT)
    change.subresourceRange.aspectMask = VK_IMAGE_ASPECT_COLOR_BIT;
  if (changes_layout) barrier(commands, &change);
  std::vector<VkBufferImageCopy> levels;
  std::uint64_t texels = 0;
  for (std::uint32_t level = 0; level < range.levelCount; ++level) {
    const auto side = [&](std::uint32_t first) { return std::max(first >> level, 1U); };
    const auto [width, height, depth] = source.view.extent;
    levels.push_back({.bufferOffset = texels,
                      .imageSubresource = {range.aspectMask, range.baseMipLevel + level,
                                           range.baseArrayLayer, range.layerCount},
                      .imageExtent = {side(width), side(height), side(depth)}});
    texels += std::uint64_t{side(width)} * side(height) * side(depth) * range.layerCount;
  }
  for (VkBufferImageCopy& level : levels)
    level.bufferOffset = offset + level.bufferOffset * (size / texels);
  device_.function<PFN_vkCmdCopyImageToBuffer>("vkCmdCopyImageToBuffer")(
      commands, image->handle, change.newLayout, buffer_, range.levelCount, levels.data());
  std::swap(change.oldLayout, change.newLayout);
  if (changes_layout) barrier(commands, &change);
}

void Snapshot::copy_all(VkCommandBuffer commands, Progress round) const {
  const bool is_first = round == Progress::has_inputs;
  barrier(commands);
  if (is_first && grid_.indirect != VK_NULL_HANDLE) {
    copy_buffer(commands, grid_.indirect,
                {grid_.offset, offsetof(Staging, groups), sizeof(Staging::groups)});
  }
  for (std::size_t i = 0; i < plan_.copies.size(); ++i) {
    const Copies& copies = plan_.copies[i];
    const std::uint64_t offset = is_first ? copies.before : copies.after;
    if (offset == 0) continue;
    if (const auto buffer = sources_[i].buffer.lock()) {
      copy_buffer(commands, buffer->handle, {sources_[i].offset, offset, copies.size});
    } else if (!sources_[i].image.expired()) {
      copy_image(commands, sources_[i], offset, copies.size);
    }
  }
  barrier(commands);
  device_.function<PFN_vkCmdFillBuffer>("vkCmdFillBuffer")(
      commands, buffer_, offsetof(Staging, progress), sizeof round,
      static_cast<std::uint32_t>(round));
  barrier(commands);
}

void Snapshot::end(VkCommandBuffer commands) const { copy_all(commands, Progress::has_results); }

bool Snapshot::submit() {
  if (is_spent_) return false;
  recorder().send(Request::submitted, plan_.id);
  is_spent_ = !recorder().receive<bool>();
  if (!is_spent_) std::atomic_ref(staging_->progress).store(Progress::none);
  return !is_spent_;
}

Progress Snapshot::progress() const { return std::atomic_ref(staging_->progress).load(); }

void Snapshot::deliver() const {
  recorder().send(Request::outcome, Outcome{plan_.id});
  recorder().send_bytes({reinterpret_cast<const std::byte*>(staging_), plan_.size});
}

void Snapshot::give_up(const std::string& problem) {
  is_spent_ = true;
  recorder().send(Request::outcome, Outcome{plan_.id, problem});
}

void deliver_snapshots(Device& d, Ended ended) {
  std::erase_if(d.submitted, [&](const std::shared_ptr<Snapshot>& snapshot) {
    const Progress progress = snapshot->progress();
    if (ended == Ended::some && progress != Progress::has_results) return false;
    progress == Progress::none ? snapshot->give_up("the device never ran it") : snapshot->deliver();
    return true;
  });
}

}  // namespace crosskern::capture
