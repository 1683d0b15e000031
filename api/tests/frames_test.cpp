// What a frame loop needs: dispatches that change, reads that do not wait, and mapped buffers.
#include <numeric>

#include "fake_backend.hpp"
#include "helpers.hpp"

namespace crosskern::test {
namespace {

struct Scale {
  In<u32> from;
  Out<u32> to;
  struct {
    u32 factor;
  } block;
  u32 offset;
};

Shader scale_shader() {
  return glsl(R"(#version 450
    layout(binding = 0) readonly buffer From { uint from[]; };
    layout(binding = 1) writeonly buffer To { uint to[]; };
    layout(binding = 2) uniform Block { uint factor; };
    layout(push_constant) uniform Push { uint offset; };
    void main() {
      to[gl_WorkGroupID.x] = factor * from[gl_WorkGroupID.x] + offset;
    })");
}

class Frames : public ApiTest {};

TEST_P(Frames, EachSubmissionKeepsTheArgumentsThatItHad) {
  std::array buffers{device().buffer<u32>({1, 2}), device().buffer<u32>(2)};
  const auto seen = device().buffer<u32>(2);
  Commands list = device().commands();
  const auto step = list.changeable_dispatch(device().kernel<Scale>(scale_shader()), Groups{2},
                                             {buffers[0], buffers[1]});
  list.copy(buffers[0], seen);
  std::vector<u32> expected{1, 2};
  for (u32 frame = 0; frame < 60; ++frame) {
    step.set({buffers[0], buffers[1], {3 + 2 * frame}, frame});
    device().submit(list);
    std::swap(buffers[0], buffers[1]);
    for (u32& each : expected) each = (3 + 2 * frame) * each + frame;
    if (frame % 25 == 24) device().wait();
  }
  EXPECT_EQ(buffers[0].read(), expected);
  EXPECT_EQ(seen.read(), expected);
}

TEST_P(Frames, AGridMayBecomeEmptyOrIndirectAndBindingsMayAlias) {
  const auto kernel = device().kernel<Scale>(scale_shader());
  const auto a = device().buffer<u32>({1, 1, 1});
  const auto b = device().buffer<u32>(3);
  Commands list = device().commands();
  const auto first = list.changeable_dispatch(kernel, Groups{0}, {a, b, {5}});
  const auto second = list.changeable_dispatch(kernel, Groups{3}, {b, a, {1}, 1});
  device().submit(list);
  EXPECT_THAT(a.read(), ElementsAre(1, 1, 1));
  first.set(Groups{2}, {a, b, {5}});
  device().submit(list);
  EXPECT_THAT(a.read(), ElementsAre(6, 6, 1));
  first.set(Groups{0}, {a, b, {5}});
  second.set(Indirect{device().buffer<u32>({1, 1, 1})}, {a, a, {2}});
  device().submit(list);
  second.set({a, a, {3}});
  device().submit(list);
  EXPECT_THAT(a.read(), ElementsAre(36, 6, 1));
}

TEST_P(Frames, ARefusedChangeChangesNothingAndOldBindingsAreLetGo) {
  const Device own = open_device(options());
  const auto to = own.buffer<u32>(1);
  Commands list = own.commands();
  const auto by_name = [&](const AnyBuffer& from) {
    return Arguments().bind("From", from).bind("To", to).set("factor", 2).set("offset", 1);
  };
  const auto step = list.changeable_dispatch(own.kernel(scale_shader()), Groups{},
                                             by_name(own.buffer<u32>(1000)));
  own.submit(list);
  step.set(by_name(own.buffer<u32>({4})));
  EXPECT_THAT(error_of([&] { step.set(by_name(device().buffer<u32>(1))); }),
              refused(Errc::invalid_argument, "another device"));
  own.submit(list).wait();
  own.submit(list).wait();
  EXPECT_THAT(to.read(), ElementsAre(9));
  EXPECT_EQ(own.memory_in_use(), 8);
}

TEST_P(Frames, AReadbackHoldsWhatWasThereAndOutlivesItsBufferAndDevice) {
  const auto readbacks = [&] {
    const Device own = open_device(options());
    const auto buffer = own.buffer<u32>({1, 2, 3});
    std::vector all{buffer.slice(1, 2).read_async(), buffer.slice(0, 0).read_async()};
    buffer.write(std::vector<u32>{4, 5, 6});
    const Image image = own.image(Format::r32ui, {2}, {.levels = 2});
    own.submit(own.commands().copy(buffer, image));
    all.push_back(image.read_async<u32>());
    return all;
  }();
  EXPECT_THAT(readbacks[0].get(), ElementsAre(2, 3));
  EXPECT_THAT(readbacks[1].get(), IsEmpty());
  EXPECT_THAT(readbacks[2].get(), ElementsAre(4, 5, 6));
  EXPECT_TRUE(readbacks[2].ready());
  std::vector<u32> too_long(3);
  EXPECT_THAT(error_of([&] { readbacks[0].get(too_long); }),
              refused(Errc::invalid_argument, "12 bytes"));
}

TEST(Readbacks, NeverWait) {
  FakeDriver driver;  // Its work ends only when something waits for it.
  const auto buffer = FakeBackend::open(driver).buffer<u32>(1U << 18U);
  std::vector<Readback<u32>> readbacks;
  for (int i = 0; i < 80; ++i) readbacks.push_back(buffer.read_async());
  EXPECT_FALSE(readbacks[0].ready());
  EXPECT_EQ(readbacks[0].get().size(), buffer.size());
  EXPECT_TRUE(readbacks[0].ready());
}

TEST_P(Frames, LargeTransfersKeepEveryByte) {
  std::vector<u32> values((std::size_t{17} << 20U) + 3);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_TRUE(device().buffer<u32>(values).read() == values);
}

TEST_P(Frames, KernelsAndTheHostShareAMappedBuffer) {
  DeviceOptions second = options();
  second.backend = Backend::reference;
  for (const Device& each : {device(), open_comparing_device(options(), second)}) {
    const auto from = each.buffer<u32>(2, {.mapped = true});
    const auto to = each.buffer<u32>(2, {.mapped = true});
    EXPECT_THAT(std::vector(to.mapped().begin(), to.mapped().end()), ElementsAre(0, 0));
    const Commands list =
        each.commands().dispatch(each.kernel<Scale>(scale_shader()), Groups{2}, {from, to, {2}});
    for (const u32 value : {5, 7}) {
      from.slice(1, 1).mapped()[0] = value;
      each.submit(list).wait();
      EXPECT_EQ(to.mapped()[1], 2 * value);
    }
  }
  EXPECT_THAT(error_of([] { (void)device().buffer<u32>(1).mapped(); }),
              refused(Errc::invalid_argument, "BufferOptions::mapped"));
}

TEST_P(Frames, AWriteToAMappedBufferIsThereAtOnceAndAfterEarlierWork) {
  const auto from = device().buffer<u32>({3, 4}, {.mapped = true});
  EXPECT_EQ(from.mapped()[1], 4);
  from.mapped()[0] = 5;
  const auto to = device().buffer<u32>(2);
  device().run(device().kernel<Scale>(scale_shader()), Groups{2}, {from, to, {2}});
  from.slice(1, 1).write(std::vector<u32>{9});
  EXPECT_EQ(from.mapped()[1], 9);
  EXPECT_THAT(to.read(), ElementsAre(10, 8));
}

TEST_P(Frames, TuningTimesEachRunFromTheSameDataAndHeedsFindings) {
  DeviceOptions checked = options();
  checked.checks.bounds = true;
  int findings = 0;
  checked.on_finding = [&](const Finding&) { ++findings; };
  const Device own = open_device(checked);
  const auto list = own.buffer<u32>(2);
  const Shader append = glsl(R"(#version 450
    layout(constant_id = 0) const uint STRAY = 0;
    layout(binding = 0) buffer List { uint count; uint items[]; };
    void main() { items[STRAY] = 7; items[count++] = 7; })");
  const std::vector<Candidate> found =
      tune(own, {.constants = {{"STRAY", {1, 0}}},
                 .record =
                     [&](const Variant& variant, Commands& commands) {
                       commands.dispatch(own.kernel(append, {variant.constants}), Groups{},
                                         Arguments().bind("List", list));
                     },
                 .is_right =
                     [&] {
                       return list.read() == std::vector<u32>{1, 7};
                     }});
  EXPECT_EQ(to_string(found[0].variant), "STRAY=0");
  EXPECT_THAT(found[1].rejection, HasSubstr("out-of-range"));
  EXPECT_EQ(findings, 1);
}

TEST_P(Frames, TuningRejectsWhatIsWrongAndPutsTheOutputsBack) {
  const auto out = device().buffer<u32>({1, 1, 1, 1});
  std::vector<std::size_t> reported;
  TuneOptions search{.defines = {{"BODY", {"v[i] += 2u", "v[i] += 3u", "", "?"}}},
                     .constants = {{"STEP", {1, 2}}},
                     .record =
                         [&](const Variant& variant, Commands& commands) {
                           const Shader shader = glsl(R"(#version 450
          layout(constant_id = 0) const uint STEP = 1;
          layout(binding = 0) buffer V { uint v[]; };
          void main() {
            for (uint i = 0; i < v.length(); i += STEP) { BODY; }
          })",
                                                      {.defines = variant.defines});
                           commands.dispatch(device().kernel(shader, {variant.constants}), Groups{},
                                             Arguments().bind("V", out));
                         },
                     .is_right = [&] { return out.read() == std::vector<u32>(4, 3); },
                     .on_progress = [&](const Candidate&, std::size_t done,
                                        std::size_t total) { reported.push_back(total - done); }};
  const std::vector<Candidate> found = tune(device(), search);
  ASSERT_EQ(found.size(), 8);
  EXPECT_EQ(to_string(found[0].variant), "BODY=v[i] += 2u STEP=1");
  EXPECT_TRUE(found[0].time);
  EXPECT_FALSE(found[1].time);
  EXPECT_EQ(found[1].rejection, "its output is wrong");
  EXPECT_THAT(found[7].rejection, HasSubstr("test.comp:5"));
  EXPECT_THAT(reported, ElementsAre(7, 6, 5, 4, 3, 2, 1, 0));
  EXPECT_THAT(out.read(), Each(1));

  search.constants = {{"STEP", {2}}};
  EXPECT_THAT(error_of([&] { tune(device(), search); }), refused(Errc::check_failed, "none of 4"));
  out.write(std::vector<u32>(4, 3));
  EXPECT_THAT(error_of([&] { tune(device(), search); }),
              refused(Errc::invalid_argument, "right before"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Frames);

}  // namespace
}  // namespace crosskern::test
