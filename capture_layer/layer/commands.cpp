// Follows command buffers from recording to the end of their work.
#include <algorithm>

#include "capture_layer/layer/snapshot.hpp"

namespace crosskern::capture {
namespace {

/// Programs free or record a command buffer only once its work has ended.
void forget(Device& d, Commands& state) {
  if (!state.snapshots.empty()) deliver_snapshots(d, Ended::some);
  state = {state.pool};
}

VkResult allocate(VkDevice device, const VkCommandBufferAllocateInfo* info, VkCommandBuffer* out) {
  Device& d = device_of(device);
  const VkResult result = d.next(allocate)(device, info, out);
  const auto lock = lock_layer();
  for (std::uint32_t i = 0; result == VK_SUCCESS && i < info->commandBufferCount; ++i)
    d.commands[out[i]] = {info->commandPool};
  return result;
}

void free_buffers(VkDevice device, VkCommandPool pool, std::uint32_t count,
                  const VkCommandBuffer* buffers) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer()) {
    deliver_snapshots(d, Ended::some);
    for (VkCommandBuffer commands : std::span(buffers, count)) d.commands.erase(commands);
  }
  d.next(free_buffers)(device, pool, count, buffers);
}

void destroy_pool(VkDevice device, VkCommandPool pool, const VkAllocationCallbacks* allocator) {
  Device& d = device_of(device);
  if (const auto lock = lock_layer()) {
    deliver_snapshots(d, Ended::some);
    std::erase_if(d.commands, [&](const auto& entry) { return entry.second.pool == pool; });
  }
  d.next(destroy_pool)(device, pool, allocator);
}

VkResult reset_pool(VkDevice device, VkCommandPool pool, VkFlags flags) {
  Device& d = device_of(device);
  const VkResult result = d.next(reset_pool)(device, pool, flags);
  const auto lock = lock_layer();
  for (auto& [commands, state] : d.commands) {
    if (state.pool == pool) forget(d, state);
  }
  return result;
}

/// For beginning a command buffer and for resetting it.
template <class Last>
VkResult restart(VkCommandBuffer commands, Last last) {
  Device& d = device_of(commands);
  const VkResult result = d.next(restart<Last>)(commands, last);
  const auto lock = lock_layer();
  forget(d, d.commands[commands]);
  return result;
}

/// Conditional rendering begins with an argument, and ends with none.
template <class... Info>
struct Condition {
  static void call(VkCommandBuffer commands, Info... info) {
    Device& d = device_of(commands);
    d.next(call)(commands, info...);
    const auto lock = lock_layer();
    d.commands[commands].is_conditional = sizeof...(Info) != 0;
  }
};

template <class... Arguments>
void capture(void (*hook)(VkCommandBuffer, Arguments...), VkCommandBuffer commands,
             const Grid& grid, Arguments... arguments) {
  Device& d = device_of(commands);
  const Snapshot* snapshot = nullptr;  // The command buffer's record owns it.
  if (const auto lock = lock_layer()) snapshot = Snapshot::begin(d, commands, grid).get();
  d.next(hook)(commands, arguments...);
  if (snapshot == nullptr) return;
  const auto lock = lock_layer();
  snapshot->end(commands);
}

void dispatch(VkCommandBuffer commands, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  capture(dispatch, commands, {{x, y, z}}, x, y, z);
}

void dispatch_base(VkCommandBuffer commands, std::uint32_t base_x, std::uint32_t base_y,
                   std::uint32_t base_z, std::uint32_t x, std::uint32_t y, std::uint32_t z) {
  capture(dispatch_base, commands, {{x, y, z}, (base_x | base_y | base_z) != 0}, base_x, base_y,
          base_z, x, y, z);
}

void dispatch_indirect(VkCommandBuffer commands, VkBuffer counts, VkDeviceSize offset) {
  capture(dispatch_indirect, commands, {.indirect = counts, .offset = offset}, counts, offset);
}

void execute(VkCommandBuffer commands, std::uint32_t count, const VkCommandBuffer* secondaries) {
  Device& d = device_of(commands);
  d.next(execute)(commands, count, secondaries);
  const auto lock = lock_layer();
  Commands& state = d.commands[commands];
  for (VkCommandBuffer secondary : std::span(secondaries, count)) {
    for (const auto& snapshot : d.commands[secondary].snapshots) {
      if (state.is_conditional) snapshot->give_up("it is under conditional rendering");
      state.snapshots.push_back(snapshot);
    }
  }
}

void note_submission(Device& d, VkCommandBuffer commands) {
  for (const auto& snapshot : d.commands[commands].snapshots) {
    // Each run would overwrite the copies of the one before, perhaps while they are being read.
    if (std::erase(d.submitted, snapshot) != 0)
      snapshot->give_up("its command buffer was submitted again while it ran");
    if (snapshot->submit()) d.submitted.push_back(snapshot);
  }
}

void note_submission(Device& d, const VkSubmitInfo& info) {
  for (VkCommandBuffer commands : std::span(info.pCommandBuffers, info.commandBufferCount))
    note_submission(d, commands);
}

void note_submission(Device& d, const VkSubmitInfo2& info) {
  for (const auto& each : std::span(info.pCommandBufferInfos, info.commandBufferInfoCount))
    note_submission(d, each.commandBuffer);
}

VkResult deliver_after(Device& d, VkResult result) {
  const auto lock = lock_layer();
  deliver_snapshots(d, result == VK_ERROR_DEVICE_LOST ? Ended::all : Ended::some);
  return result;
}

template <class Info>
VkResult submit(VkQueue queue, std::uint32_t count, const Info* infos, VkFence fence) {
  Device& d = device_of(queue);
  if (const auto lock = lock_layer()) {
    deliver_snapshots(d, Ended::some);
    for (const Info& info : std::span(infos, count)) note_submission(d, info);
  }
  return deliver_after(d, d.next(submit<Info>)(queue, count, infos, fence));
}

/// For each way in which a program learns that work has ended. The recorder has the work before the
/// program goes on, and so before it can crash.
template <class Handle, class... Arguments>
struct Wait {
  static VkResult call(Handle handle, Arguments... arguments) {
    Device& d = device_of(handle);
    return deliver_after(d, d.next(call)(handle, arguments...));
  }
};

}  // namespace

std::vector<Hook> command_hooks() {
  using std::uint64_t;
  return {
      {"vkAllocateCommandBuffers", allocate},
      {"vkFreeCommandBuffers", free_buffers},
      {"vkDestroyCommandPool", destroy_pool},
      {"vkResetCommandPool", reset_pool},
      {"vkBeginCommandBuffer", restart<const VkCommandBufferBeginInfo*>},
      {"vkResetCommandBuffer", restart<VkFlags>},
      {"vkCmdBeginConditionalRenderingEXT", Condition<const void*>::call},
      {"vkCmdEndConditionalRenderingEXT", Condition<>::call},
      {"vkCmdDispatch", dispatch},
      {"vkCmdDispatchBase", dispatch_base},
      {"vkCmdDispatchIndirect", dispatch_indirect},
      {"vkCmdExecuteCommands", execute},
      {"vkQueueSubmit", submit<VkSubmitInfo>},
      {"vkQueueSubmit2", submit<VkSubmitInfo2>},
      {"vkQueueWaitIdle", Wait<VkQueue>::call},
      {"vkDeviceWaitIdle", Wait<VkDevice>::call},
      {"vkGetFenceStatus", Wait<VkDevice, VkFence>::call},
      {"vkGetEventStatus", Wait<VkDevice, VkEvent>::call},
      {"vkWaitForFences", Wait<VkDevice, std::uint32_t, const VkFence*, VkBool32, uint64_t>::call},
      {"vkWaitSemaphores", Wait<VkDevice, const VkSemaphoreWaitInfo*, uint64_t>::call},
      {"vkGetSemaphoreCounterValue", Wait<VkDevice, VkSemaphore, uint64_t*>::call}};
}

}  // namespace crosskern::capture
