#include "helpers.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

class Comparing : public ApiTest {
 protected:
  Device open(const CompareOptions& how = {}) {
    DeviceOptions first = options();
    DeviceOptions second = options();
    second.backend = GetParam() == Backend::gl ? Backend::vulkan : Backend::gl;
    first.on_finding = [this](const Finding& finding) { found.push_back(finding); };
    return open_comparing_device(first, second, how);
  }

  /// Writes to the first device alone, as a faulty driver would.
  template <class Handle, class T>
  static void plant(const Handle& handle, const std::vector<T>& values) {
    const auto& state = *detail::Handles::state(handle);
    state.device->queue.write(state.region, std::as_bytes(std::span(values)));
  }

  std::vector<Finding> found;
};

TEST_P(Comparing, LocatesAFaultInStep37Of50) {
  const Device both = open();
  const auto particles = both.buffer<float>(32, {.label = "particles"});
  const auto noise = both.buffer<float>(1);
  plant(noise, std::vector{0.5F});
  const auto kernel = both.kernel(glsl(R"(
    struct Particle { vec4 position; vec3 velocity; };
    buffer P { Particle particles[]; }; readonly buffer N { float noise; };
    layout(push_constant) uniform C { int step; };
    void main() { particles[2].velocity.y += step == 37 ? 1.0 + noise : 1.0; })"));
  Commands commands = both.commands().timestamp();
  for (int step = 1; step <= 50; ++step) {
    commands.label("move " + std::to_string(step))
        .dispatch(kernel, Groups{},
                  Arguments().bind("P", particles).bind("N", noise).set("step", step));
  }
  EXPECT_GT(both.submit(commands.timestamp()).timestamps().at(1).count(), 0);
  EXPECT_EQ(particles.read()[21], 50.5F);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].step, 37);
  EXPECT_EQ(found[0].label, "move 37");
  EXPECT_EQ(found[0].variable, "particles");
  const Divergence& divergence = found[0].divergence.value();
  EXPECT_EQ(divergence.member, "particles[2].velocity.y");
  EXPECT_EQ(divergence.element, 2);
  EXPECT_THAT(divergence.values, ElementsAre("37.5", "37"));
  EXPECT_EQ(divergence.ulps, 1U << 17U);
  EXPECT_EQ(divergence.compared, 28);
  EXPECT_THAT(divergence.histogram, ElementsAre(0, 0, 0, 0, 0, 1));
}

TEST_P(Comparing, TellsSmallNumbersApart) {
  const Device both = open();
  const auto values = both.buffer<float>({4e-7F, 4e-7F, 1000});
  plant(values, std::vector{8e-7F, 4e-7F, 1000.0F});
  const auto kernel = both.kernel(glsl("buffer V { float v[]; }; void main() { v[2] += 1.0; }"));
  both.run(kernel, Groups{}, Arguments().bind("V", values)).wait();
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].divergence->values, ElementsAre("8e-07", "4e-07"));
}

TEST_P(Comparing, GivesAHeatMapAndFollowsTolerances) {
  const Device both = open({.by_label = {{"loose", Tolerance{.abs = 10}}, {"free", std::nullopt}}});
  const auto kernel = both.kernel(
      glsl("layout(rg32f) uniform image2D i; void main() { imageStore(i, ivec2(0), vec4(1)); }"));
  for (const char* label : {"loose", "free", "strict"}) {
    const Image image = both.image(Format::rg32f, {2, 2}, {label});
    plant(image, std::vector<float>{9, 9, 0, 1e-7F, 0, 3, 0, 0});
    both.run(kernel, Groups{}, Arguments().bind("i", image)).wait();
  }
  ASSERT_EQ(found.size(), 1);
  EXPECT_THAT(found[0].message,
              AllOf(HasSubstr("'strict'"), HasSubstr("(0, 1).g is 3"), HasSubstr("1 of 8")));
  EXPECT_THAT(found[0].divergence->heat, ElementsAre(0, 1e-7F, 3, 0));
}

TEST_P(Comparing, TheEnvironmentComparesAnUnchangedProgram) {
  const ScopedVariable backend("CROSSKERN_BACKEND", "both");
  const Device both = open_device();
  const auto buffer = both.buffer<u32>({1, 2});
  const auto kernel = both.kernel(glsl("buffer B { uint v[]; }; void main() { v[0] += v[1]; }"));
  both.run(kernel, Groups{}, Arguments().bind("B", buffer));
  EXPECT_THAT(buffer.read(), ElementsAre(3, 2));
  plant(buffer, std::vector<u32>{3, 4});
  EXPECT_THAT(error_of([&] { both.run(kernel, Groups{}, Arguments().bind("B", buffer)).wait(); }),
              refused(Errc::check_failed, "step 2", "v[0] is 7", "but 5"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Comparing);

}  // namespace
}  // namespace crosskern::test
