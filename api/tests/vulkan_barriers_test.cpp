// Software drivers run one command at a time, and validation does not mind work that overlaps a
// timestamp. So this test records the calls.
#define VK_NO_PROTOTYPES
#include "backend_vulkan/batch.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

std::string calls;

// The recorded commands no longer reach the driver, so nothing may be submitted afterwards.
void start_recording(vulkan::Context& vk) {
  vk.CmdWriteTimestamp = [](auto...) { calls += "time "; };
  vk.CmdFillBuffer = [](auto...) { calls += "fill "; };
  vk.CmdPipelineBarrier = [](VkCommandBuffer, VkPipelineStageFlags before,
                             VkPipelineStageFlags after, auto...) {
    if ((before & after & VK_PIPELINE_STAGE_ALL_COMMANDS_BIT) != 0) calls += "wait ";
  };
}

TEST(VulkanBarriers, KeepTimedWorkApartFromWhatCameBefore) {
  vulkan::Context vk(0, {});
  start_recording(vk);
  vulkan::Allocator allocator(vk);
  vulkan::Buffer buffer(vk, allocator, 4, backend::Memory::device);
  vulkan::CommandPool pool(vk);
  vulkan::Samplers samplers(vk);
  const auto calls_of = [&](const std::vector<backend::Command>& commands) {
    calls.clear();
    vulkan::Batch(vk, pool, samplers, commands).record();
    return calls;
  };
  const backend::Timestamp time;
  const backend::Fill fill{{&buffer, 0, 4}};
  EXPECT_EQ(calls_of({fill, time, fill, time}), "fill time wait fill time wait ");
  EXPECT_EQ(calls_of({time, fill, time}), "wait time fill time wait ");
}

}  // namespace
}  // namespace crosskern::test
