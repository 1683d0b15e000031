// What the core keeps from the drivers, and which GPU it picks.
#include "fake_backend.hpp"
#include "handles/preference.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

class Guards : public ApiTest {
 protected:
  static const Shader& count_groups() {
    static const Shader shader =
        glsl("buffer B { uint v[]; }; void main() { atomicAdd(v[0], 1u); }");
    return shader;
  }
};

TEST_P(Guards, AnIndirectCountOverTheLimitDoesNotRun) {
  const auto limits = device().info().limits.group_count;
  const auto total = device().buffer<u32>(1);
  const auto counts = device().buffer<u32>(4);
  const Commands commands = device().commands().dispatch(
      device().kernel(count_groups()), Indirect{counts.slice(1, 3)}, Arguments().bind("B", total));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::vector<u32> over{0, 1, 1, 1};
    over[axis + 1] = limits[axis] + 1;
    counts.write(over);
    device().submit(commands);
    // A sound run of the same list must not hide the refusal.
    counts.write(std::vector<u32>{0, 2, 1, 3});
    device().submit(commands);
    EXPECT_THAT(error_of([&] { device().wait(); }),
                refused(Errc::limit_exceeded, "test.comp", std::string("axis ") + "xyz"[axis],
                        "limit of " + std::to_string(limits[axis])));
  }
  device().submit(commands).wait();
  EXPECT_THAT(total.read(), ElementsAre(24));
}

TEST_P(Guards, ACountThatAShaderWroteIsCheckedToo) {
  DeviceOptions checked = options();
  checked.checks = Checks::standard();
  for (const Device& each : {device(), open_device(checked)}) {
    const auto counts = each.buffer<u32>({1, each.info().limits.group_count[1], 1});
    const auto total = each.buffer<u32>(1);
    Commands commands = each.commands();
    commands.dispatch(each.kernel(glsl("buffer C { uvec3 c; }; void main() { c.y += 1u; }")),
                      Groups{}, Arguments().bind("C", counts));
    each.submit(commands.dispatch(each.kernel(count_groups()), Indirect{counts},
                                  Arguments().bind("B", total)));
    EXPECT_THAT(error_of([&] { (void)total.read(); }), refused(Errc::limit_exceeded, "axis y"));
    EXPECT_THAT(total.read(), ElementsAre(0));
  }
}

const char* const long_blocks = R"(
  layout(binding = 0) buffer B { uint v; uint unused[63]; };
  layout(binding = 1) uniform U { uint u; uvec4 spare[15]; };
  void main() { v += u; })";

TEST_P(Guards, ABufferMayEndAfterTheLastMemberInUse) {
  const auto words = device().buffer<u32>({1, 2});
  device().run(device().kernel(glsl(long_blocks)), Groups{},
               Arguments().bind("B", words.slice(0, 1)).bind("U", device().buffer<u32>({10, 0})));
  EXPECT_THAT(words.read(), ElementsAre(11, 2));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Guards);

TEST(WholeBlocks, ReachTheBackend) {
  FakeDriver driver;
  const Device device = FakeBackend::open(driver);
  const Commands commands = device.commands().dispatch(
      device.kernel(glsl(long_blocks)), Groups{},
      Arguments().bind("B", device.buffer<u32>(1)).bind("U", device.buffer<u32>(1)));
  device.submit(commands);
  std::vector<std::uint64_t> sizes;
  for (const backend::Descriptor& each : driver.last_dispatch.descriptors)
    sizes.push_back(each.range.size);
  EXPECT_THAT(sizes, ElementsAre(256, 256));
}

backend::Traits gpu(const std::string& uuid, bool discrete = false, bool software = false) {
  return {.info = {.uuid = uuid, .software = software}, .discrete = discrete};
}

TEST(Preference, OpenGlFollowsVulkansChoiceOfGpu) {
  using namespace detail;
  const std::vector vulkan{gpu("cpu", false, true), gpu("integrated"), gpu("discrete", true)};
  EXPECT_THAT(preferred_uuids(vulkan), ElementsAre("discrete", "integrated"));

  // OpenGL cannot tell which one is discrete.
  const std::vector gl{gpu("cpu", false, true), gpu(""), gpu("integrated"), gpu("discrete")};
  EXPECT_EQ(by_preference(gl, preferred_uuids(vulkan))[0].info.uuid, "discrete");
  EXPECT_EQ(by_preference(gl)[0].info.uuid, "");

  // A comparing device settles for the GPU that both APIs have.
  const auto in_both = shared_with(preferred_uuids(vulkan), {gpu("integrated")});
  EXPECT_EQ(by_preference(vulkan, in_both)[0].info.uuid, "integrated");
}

}  // namespace
}  // namespace crosskern::test
