// What host applications do to a library.
#include <algorithm>
#include <clocale>
#include <thread>

#include "helpers.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

class Hosts : public ApiTest {
 protected:
  static const Shader& add_one() {
    static const Shader shader =
        glsl("buffer B { uint v[]; }; void main() { v[gl_WorkGroupID.x] += 1u; }");
    return shader;
  }
};

TEST_P(Hosts, HandlesMayGoInAnyOrderWithWorkInFlight) {
  std::array order{0, 1, 2};
  do {
    std::optional<Device> own = open_device(options());
    std::optional<Kernel<>> kernel = own->kernel(add_one());
    std::optional<Buffer<u32>> buffer = own->buffer<u32>(5000);
    own->run(*kernel, Groups{5000}, Arguments().bind("B", *buffer));
    const std::weak_ptr state = detail::Handles::state(*own)->queue.driver();
    for (const int which : order) {
      if (which == 0) own.reset();
      if (which == 1) std::thread([&] { kernel.reset(); }).join();
      if (which != 2) continue;
      if (!own) {
        EXPECT_THAT(buffer->read(), Each(1));
      }
      buffer.reset();
    }
    EXPECT_TRUE(state.expired());
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(Hosts, EightThreadsShareOneDevice) {
  const auto total = device().buffer<u32>(1);
  const Commands shared = device().commands().dispatch(device().kernel(add_one()), Groups{1},
                                                       Arguments().bind("B", total));
  const Device& one = device();
  std::vector<std::jthread> threads;
  for (u32 id = 0; id < 8; ++id) {
    threads.emplace_back([&, id] {
      const auto kernel = one.kernel(
          glsl("buffer B { uint v[]; }; void main() { v[0] += " + std::to_string(id) + "u; }"));
      for (u32 i = 0; i < 25; ++i) {
        const auto own = one.buffer<u32>({i});
        one.submit(shared);
        const Submission done =
            one.submit(one.commands()
                           .timestamp()
                           .dispatch(kernel, Groups{}, Arguments().bind("B", own))
                           .timestamp());
        EXPECT_EQ(done.timestamps().size(), 2);
        EXPECT_THAT(own.read(), ElementsAre(i + id));
      }
    });
  }
  threads.clear();
  EXPECT_THAT(total.read(), ElementsAre(200));
}

TEST_P(Hosts, ClosingOneDeviceLeavesAnotherWorking) {
  std::optional<Device> first = open_device(options());
  const Device second = open_device(options());
  const auto kernel = second.kernel(add_one());
  const auto buffer = second.buffer<u32>({4});
  first.reset();
  second.run(kernel, Groups{}, Arguments().bind("B", buffer));
  EXPECT_THAT(buffer.read(), ElementsAre(5));
}

TEST_P(Hosts, RefusesWhatBelongsToAnotherDevice) {
  const Device other = open_device(options());
  const auto foreign = other.buffer<u32>(1, {.label = "theirs"});
  const auto own = device().buffer<u32>(1);
  const auto wrong_device = refused(Errc::invalid_argument, "another device");
  EXPECT_THAT(error_of([&] {
                device().run(device().kernel(add_one()), Groups{}, Arguments().bind("B", foreign));
              }),
              AllOf(wrong_device, HasSubstr("'theirs'")));
  EXPECT_THAT(error_of([&] {
                device().run(other.kernel(add_one()), Groups{}, Arguments().bind("B", own));
              }),
              wrong_device);
  EXPECT_THAT(error_of([&] { device().commands().copy(other.image(Format::r32ui, {1}), own); }),
              wrong_device);
  EXPECT_THAT(error_of([&] { device().submit(other.commands()); }), wrong_device);
}

TEST_P(Hosts, CountsMemoryInUse) {
  device().wait();
  const std::size_t before = device().memory_in_use();
  {
    const auto buffer = device().buffer<u32>(1000);
    const Image image = device().image(Format::rgba8, {10, 10});
    EXPECT_EQ(device().memory_in_use(), before + 4400);
  }
  device().wait();
  EXPECT_EQ(device().memory_in_use(), before);
}

TEST_P(Hosts, ABackendThatWasAskedForNeverFallsBack) {
  EXPECT_THAT(error_of([] { open_device({.backend = GetParam(), .device = "no such GPU"}); }),
              refused(Errc::no_device, device().info().name, "no such GPU"));
  const ScopedVariable chosen("CROSSKERN_BACKEND", std::string(name(GetParam())));
  EXPECT_EQ(open_device().info().backend, GetParam());
  const ScopedVariable misspelt("CROSSKERN_BACKEND", "vulcan");
  EXPECT_THAT(error_of([] { open_device(); }),
              refused(Errc::invalid_argument, "did you mean 'vulkan'"));
}

TEST_P(Hosts, ADecimalCommaLocaleChangesNothing) {
  const TemporaryFolder folder;
  if (std::system(("localedef -i de_DE -f ISO-8859-1 '" + (folder.path / "comma").string() +
                   "' 2>/dev/null")
                      .c_str()) != 0) {
    GTEST_SKIP() << "needs the locales package";
  }
  const ScopedVariable path("LOCPATH", folder.path);
  const std::locale before = std::locale::global(std::locale("comma"));
  EXPECT_STREQ(std::localeconv()->decimal_point, ",");
  std::vector<float> values;
  EXPECT_EQ(error_of([&] {
              values = results<float>(glsl(R"(
      buffer Out { float o[]; }; uniform float k = 0.25; layout(constant_id = 1234) const float C = 0.0;
      void main() { float a[2000]; a[1999] = o[0] + 1234.5; o[0] = a[1999] + k + C * 1.5e-1 * 20.0; })",
                                           {.cache = false}),
                                      1, {}, {{{"1234", 0.5}}});
            }),
            "no error");
  std::locale::global(before);
  EXPECT_THAT(values, ElementsAre(1236.25F));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Hosts);

}  // namespace
}  // namespace crosskern::test
