#include <numeric>

#include "helpers.hpp"

namespace crosskern::test {
namespace {

class CommandsTest : public ApiTest {
 protected:
  static Kernel<> step_kernel() {
    return device().kernel(glsl(R"(
      layout(local_size_x = 64) in;
      layout(binding = 0) buffer B { uint v[]; };
      void main() { uint i = gl_GlobalInvocationID.x; if (i < v.length()) v[i] = v[i] * 3u + 1u; })"));
  }
};

TEST_P(CommandsTest, NewMemoryHoldsZerosAlsoWhenReused) {
  for (int round = 0; round < 3; ++round) {
    const auto buffer = device().buffer<std::uint8_t>(1001);
    const Image image = device().image(Format::rgba8, {5, 3});
    EXPECT_THAT(buffer.read(), Each(0));
    EXPECT_THAT(image.read<u32>(), Each(0));
    buffer.write(std::vector<std::uint8_t>(1001, 7));
    image.write(std::vector<u32>(15, 7));
    device().wait();
  }
}

TEST_P(CommandsTest, ReplaysDependentDispatchesAndCanBeExtended) {
  const auto buffer = device().buffer<u32>(100'000);
  const Kernel<> kernel = step_kernel();
  Commands commands = device().commands();
  for (int i = 0; i < 3; ++i)
    commands.dispatch(kernel, Threads{buffer.size()}, Arguments().bind("B", buffer));
  device().submit(commands);
  device().submit(commands);
  EXPECT_THAT(buffer.read(), Each(364));
  device().submit(commands.fill(buffer.slice(1, 99'999), 5));
  EXPECT_THAT(buffer.slice(0, 2).read(), ElementsAre(9841, 5));
}

TEST_P(CommandsTest, SingleDispatchesKeepTheirPlaceAmongOtherWork) {
  const auto kernel = device().kernel(glsl(R"(
    buffer B { uint v; }; layout(push_constant) uniform P { uint n; };
    void main() { v = 3 * v + n; })"));
  const auto value = device().buffer<u32>(1);
  const auto history = device().buffer<u32>(4);
  Commands again = device().commands();
  again.dispatch(kernel, Groups{}, Arguments().bind("B", value).set("n", 7));
  std::vector<u32> expected;
  u32 model = 0;
  for (const u32 calls : {1, 2, 33, 100}) {
    for (u32 n = 0; n < calls; ++n) {
      device().run(kernel, Groups{}, Arguments().bind("B", value).set("n", n));
      model = 3 * model + n;
    }
    device().submit(device().commands().copy(value, history.slice(expected.size(), 1)));
    expected.push_back(model);
    device().submit(again);
    model = 3 * model + 7;
  }
  EXPECT_EQ(history.read(), expected);
  EXPECT_THAT(value.read(), ElementsAre(model));
}

TEST_P(CommandsTest, CopiesAndFillsAtOddOffsets) {
  const auto buffer = device().buffer<std::uint8_t>({1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  const std::array pattern{std::byte{20}, std::byte{21}, std::byte{22}};
  device().submit(device()
                      .commands()
                      .copy(buffer.slice(1, 3), buffer.slice(7, 3))
                      .fill_bytes(buffer.slice(1, 6), pattern));
  EXPECT_THAT(buffer.read(), ElementsAre(1, 20, 21, 22, 20, 21, 22, 2, 3, 4, 11));

  const auto wide = device().buffer<std::uint64_t>(50'001);
  device().submit(device().commands().fill(wide, 0x100000002));
  EXPECT_THAT(wide.read(), Each(0x100000002));
}

TEST_P(CommandsTest, TransfersMoreThanOneStagingChunk) {
  std::vector<u32> values(9'000'001);
  std::iota(values.begin(), values.end(), 0);
  EXPECT_TRUE(device().buffer<u32>(values).read() == values);
}

TEST_P(CommandsTest, EveryFormatKeepsItsBytesThroughCopies) {
  for (int i = 0; i <= static_cast<int>(Format::rgb10_a2ui); ++i) {
    const auto format = static_cast<Format>(i);
    for (const Extent extent : {Extent{5}, Extent{3, 3}, Extent{3, 2, 2}}) {
      const Image first = device().image(format, extent);
      const Image second = device().image(format, extent);
      Bytes bytes(first.size_bytes());
      for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = std::byte(at * 7 % 97 + 1);
      first.write(bytes);
      const auto odd = device().buffer<std::byte>(bytes.size() + 1).slice(1, bytes.size());
      device().submit(device()
                          .commands()
                          .copy(first, second)
                          .copy(second, odd)
                          .fill_bytes(first, Bytes(describe(format).size))
                          .copy(odd, first));
      EXPECT_EQ(first.read<std::byte>(), bytes) << name(format) << " " << extent.dimensions;
    }
  }
}

TEST_P(CommandsTest, TransfersKeepNansDenormalsAndTheLowestSnorm) {
  const std::vector<u32> words{0x80808080, 0x80008000, 0xffffffff, 0x7f800001,
                               0x7c017c01, 0x00000001, 0x000007c1, 0xff800000};
  for (int i = 0; i <= static_cast<int>(Format::rgb10_a2ui); ++i) {
    const auto format = static_cast<Format>(i);
    const Image image = device().image(format, {16 / describe(format).size, 2});
    const auto back = device().buffer<u32>(words.size());
    device().submit(device()
                        .commands()
                        .copy(device().buffer<u32>(words).as<std::byte>(), image)
                        .copy(image, back.as<std::byte>()));
    EXPECT_EQ(back.read(), words) << name(format);
  }
}

TEST_P(CommandsTest, IndirectCountsComeFromAnEarlierDispatch) {
  const auto counts = device().buffer<u32>(4);
  const auto buffer = device().buffer<u32>(192);
  const Kernel<> count =
      device().kernel(glsl("buffer C { uvec4 c; }; void main() { c = uvec4(9, 2, 1, 1); }"));
  device().submit(
      device()
          .commands()
          .dispatch(count, Groups{1}, Arguments().bind("C", counts))
          .dispatch(step_kernel(), Indirect{counts.slice(1, 3)}, Arguments().bind("B", buffer)));
  EXPECT_THAT(buffer.slice(127, 2).read(), ElementsAre(1, 0));
}

TEST_P(CommandsTest, MeasuringABufferIsNoHazard) {
  const auto buffer = device().buffer<u32>(5);
  const auto out = device().buffer<u32>(2);
  const Kernel<> measure = device().kernel(
      glsl("buffer B { uint v[]; }; buffer Out { uint o; }; void main() { o = v.length(); }"));
  device().submit(device()
                      .commands()
                      .copy(buffer.slice(0, 2), device().buffer<u32>(2))
                      .dispatch(measure, Groups{}, Arguments().bind("B", buffer).bind("Out", out)));
  EXPECT_EQ(out.read()[0], 5);
}

TEST_P(CommandsTest, EachSubmissionKeepsItsOwnTimestamps) {
  const auto buffer = device().buffer<u32>(1U << 20U);
  Commands commands = device().commands();
  commands.timestamp()
      .dispatch(step_kernel(), Threads{buffer.size()}, Arguments().bind("B", buffer))
      .timestamp();
  const Submission first = device().submit(commands);
  const std::vector<Seconds> times = first.timestamps();
  ASSERT_EQ(times.size(), 2);
  EXPECT_EQ(times[0].count(), 0);
  EXPECT_GT(times[1].count(), 0);
  device().submit(commands);
  EXPECT_EQ(device().submit(commands).timestamps().size(), 2);
  EXPECT_EQ(first.timestamps(), times);
}

TEST_P(CommandsTest, BindsSlicesAndRefusesBadOnes) {
  const std::size_t step = device().info().limits.storage_alignment;
  const auto buffer = device().buffer<u32>(step * 2, {.label = "cells"});
  const Kernel<> kernel = step_kernel();
  const auto run_on = [&](const AnyBuffer& part, Groups groups = {}) {
    return error_of([&] { device().run(kernel, groups, Arguments().bind("B", part)); });
  };
  EXPECT_EQ(run_on(buffer.slice(step, 2)), "no error");
  EXPECT_THAT(buffer.slice(step - 1, 4).read(), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(run_on(buffer.as<std::byte>().slice(1, 4)),
              refused(Errc::invalid_argument, "'cells' at offset 1"));
  EXPECT_THAT(run_on(buffer.slice(0, 0)), refused(Errc::invalid_argument, "empty range"));
  EXPECT_EQ(run_on(buffer.slice(0, 0), {0}), "no error");
  EXPECT_THAT(run_on(buffer, {1, 70'000}),
              refused(Errc::limit_exceeded, "70000", "axis y", "65535"));
  EXPECT_THAT(error_of([&] { (void)buffer.slice(1, ~std::size_t{0}); }),
              refused(Errc::invalid_argument, "cells"));
  EXPECT_THAT(device().buffer<u32>(0).read(), IsEmpty());
}

TEST_P(CommandsTest, ARefusedCommandLeavesTheListAsItWas) {
  const auto buffer = device().buffer<u32>(8);
  Commands commands = device().commands();
  commands.fill(buffer, 4);
  EXPECT_THAT(error_of([&] { commands.copy(buffer, buffer.slice(0, 4)); }),
              refused(Errc::invalid_argument, "32", "16"));
  EXPECT_THAT(error_of([&] { commands.copy(buffer.slice(0, 4), buffer.slice(3, 4)); }),
              refused(Errc::invalid_argument, "overlap"));
  EXPECT_THAT(error_of([&] { commands.dispatch(step_kernel(), Groups{}, {}); }),
              refused(Errc::invalid_argument, "'B' is not bound"));
  device().submit(commands);
  EXPECT_THAT(buffer.read(), Each(4));
}

TEST_P(CommandsTest, RefusesAllocationsOverTheLimits) {
  EXPECT_THAT(error_of([] { (void)device().buffer<double>(~std::size_t{0} / 4); }),
              refused(Errc::limit_exceeded, "limit"));
  EXPECT_THAT(error_of([] {
                (void)device().image(Format::r8, {1U << 20U, 1});
              }),
              refused(Errc::limit_exceeded, "1048576"));
  EXPECT_THAT(error_of([] {
                (void)device().image(Format::r8, {4, 0});
              }),
              refused(Errc::invalid_argument, "4 x 0"));
}

TEST_P(CommandsTest, WorksOnAVulkanDevicesBufferWithoutACopy) {
  DeviceOptions exporting = options();
  exporting.backend = Backend::vulkan;
  const Device owner = open_device(exporting);
  if (!owner.has(Feature::export_memory) || !device().has(Feature::import_memory))
    GTEST_SKIP() << "needs external memory";
  const auto original = owner.buffer<u32>(100'000, {.shareable = true});
  const auto imported = device().import(original);
  for (const u32 value : {2, 5}) {
    owner.submit(owner.commands().fill(original, value));
    device().run(step_kernel(), Threads{imported.size()}, Arguments().bind("B", imported));
    EXPECT_THAT(original.read(), Each(value * 3 + 1));
  }
  EXPECT_THAT(error_of([&] { (void)device().import(owner.buffer<u32>(4)); }),
              refused(Errc::invalid_argument, "shareable"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(CommandsTest);

}  // namespace
}  // namespace crosskern::test
