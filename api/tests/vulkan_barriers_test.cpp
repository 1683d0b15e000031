// Software drivers run one command at a time, and validation does not mind work that overlaps a
// timestamp. So these tests record the calls.
#define VK_NO_PROTOTYPES
#include <future>

#include "backend_vulkan/gatherer.hpp"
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
    if ((after & VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT) != 0)
      calls += (before & after & VK_PIPELINE_STAGE_TRANSFER_BIT) != 0 ? "full " : "short ";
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

// A fill stands in for the dispatch.
class Gathering : public ::testing::Test {
 protected:
  Gathering() {
    start_recording(vk);
    calls.clear();
  }

  vulkan::Context vk{0, {}};
  vulkan::Allocator allocator{vk};
  vulkan::Buffer buffer{vk, allocator, 4, backend::Memory::device};
  vulkan::CommandPool pool{vk};
  vulkan::Samplers samplers{vk};
  const backend::Command fill = backend::Fill{{&buffer, 0, 4}};
  const vulkan::Batch batch{vk, pool, samplers, {&fill, 1}};
};

// The thread may end a group anywhere.
TEST_F(Gathering, SendsUnaskedAndHasFullBarriersAroundShortOnes) {
  constexpr backend::Ticket count = 100;
  std::promise<void> all_sent;
  vulkan::Gatherer gatherer(vk, [&](VkCommandBuffer, backend::Ticket last) {
    calls += "send ";
    if (last == count) all_sent.set_value();
  });
  for (backend::Ticket ticket = 1; ticket <= count; ++ticket) gatherer.add(batch, true, ticket, 0);
  ASSERT_EQ(all_sent.get_future().wait_for(std::chrono::seconds(60)), std::future_status::ready);
  EXPECT_THAT(calls,
              AllOf(HasSubstr("short"),
                    ::testing::MatchesRegex("(full fill ((short fill ){1,31}full )?send )+")));
}

TEST_F(Gathering, SendsOnlyWhenAskedOnceTheProcessIsExiting) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  static std::function<void()> teardown;  // Stands for the driver's.
  const auto exit_with_open_device = [&] {
    std::atexit([] { teardown(); });
    std::atomic<int> sent = 0;
    vulkan::Gatherer gatherer(vk, [&](auto...) { ++sent; });
    teardown = [&] {
      gatherer.add(batch, false, 1, 0);
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      const int unasked = sent;
      gatherer.flush(1);
      std::_Exit(unasked == 0 && sent == 1 ? 0 : 1);
    };
    std::exit(2);
  };
  EXPECT_EXIT(exit_with_open_device(), ::testing::ExitedWithCode(0), "");
}

TEST_F(Gathering, LosesTheDeviceIfItCannotSend) {
  vulkan::Gatherer gatherer(vk, [](auto...) { throw Error(Errc::out_of_memory, "no room"); });
  gatherer.add(batch, false, 5, 0);
  gatherer.flush(4);
  EXPECT_THAT(error_of([&] { gatherer.flush(5); }), refused(Errc::device_lost, "no room"));
  EXPECT_THAT(error_of([&] { gatherer.add(batch, false, 6, 0); }), refused(Errc::device_lost));
}

}  // namespace
}  // namespace crosskern::test
