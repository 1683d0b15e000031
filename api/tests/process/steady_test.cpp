// A long-running program stays the same size, and replay allocates nothing.
#include <malloc.h>

#include <atomic>

#include "../helpers.hpp"

namespace {
std::atomic<std::size_t> allocations = 0;
}

void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

namespace crosskern::test {
namespace {

// Without validation, whose own records grow.
class Steady : public ApiTest {
 protected:
  void SetUp() override {
    ApiTest::SetUp();
    if (!IsSkipped() && !HasFailure()) plain = open_device({.backend = GetParam()});
  }
  Kernel<> add_one() {
    return plain->kernel(
        glsl("buffer B { uint v; }; layout(push_constant) uniform P { uint n; }; void main() { v "
             "+= n; }"));
  }

  std::optional<Device> plain;
};

TEST_P(Steady, ReplayAllocatesNothing) {
  if (GetParam() == Backend::reference) GTEST_SKIP() << "it runs the shader in this process's heap";
  const auto buffer = plain->buffer<u32>(1);
  Commands commands = plain->commands().timestamp();
  const Kernel<> kernel = add_one();
  for (int i = 0; i < 10; ++i)
    commands.dispatch(kernel, Groups{}, Arguments().bind("B", buffer).set("n", 1));
  plain->submit(commands.timestamp()).wait();
  const std::size_t before = allocations;
  for (int i = 0; i < 100; ++i) plain->submit(commands).wait();
  EXPECT_EQ(allocations - before, 0);
  EXPECT_GT(before, 0);
  EXPECT_THAT(buffer.read(), ElementsAre(1010));
}

TEST_P(Steady, ChangingADispatchAllocatesNothing) {
  if (GetParam() == Backend::reference) GTEST_SKIP() << "it runs the shader in this process's heap";
  struct Add {
    InOut<u32> sum;
    Sampled picture;
    struct {
      u32 a;
    } block;
    u32 b;
  };
  const auto kernel = plain->kernel<Add>(glsl(R"(#version 450
    layout(binding = 0) buffer Sum { uint sum[]; };
    layout(binding = 1) uniform usampler2D picture;
    layout(binding = 2) uniform Block { uint a; };
    layout(push_constant) uniform Push { uint b; };
    void main() { sum[0] += a + b + texelFetch(picture, ivec2(0), 0).x; })"));
  const std::array sums{plain->buffer<u32>(1), plain->buffer<u32>(1)};
  const Image picture = plain->image(Format::r32ui, {1, 1});
  Commands commands = plain->commands();
  const auto add = commands.changeable_dispatch(kernel, Indirect{plain->buffer<u32>({1, 1, 1})},
                                                {sums[0], picture});
  std::size_t before = 0;
  for (u32 i = 0; i < 100; ++i) {
    if (i == 4) before = allocations;
    add.set({sums[i % 2], picture, {i}, 1});
    plain->submit(commands).wait();
  }
  EXPECT_EQ(allocations - before, 0);
  EXPECT_THAT(sums[1].read(), ElementsAre(2550));
}

TEST_P(Steady, AHundredThousandDispatchesLeaveMemoryAndDescriptorsFlat) {
  const Kernel<> kernel = add_one();
  const auto run = [&](u32 dispatches) {
    for (u32 i = 0; i < dispatches / 4; ++i) {
      const auto buffer = plain->buffer<u32>(1 + i * 7919 % 3000);
      for (int each = 0; each < 4; ++each)
        plain->run(kernel, Groups{}, Arguments().bind("B", buffer).set("n", i));
      if (i % 50 == 49) {  // So the pools' high-water mark does not depend on scheduling.
        ASSERT_EQ(buffer.read()[0], 4 * i);
      }
    }
    plain->wait();
  };
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto resident_bytes = [] {
    malloc_trim(0);
    std::int64_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages >> pages;
    return pages * sysconf(_SC_PAGESIZE);
  };
  run(12'000);
  const auto open_before = descriptors();
  const std::int64_t bytes_before = resident_bytes();
  run(100'000);
  RecordProperty("growth", static_cast<int>(resident_bytes() - bytes_before));
  EXPECT_EQ(descriptors(), open_before);
  EXPECT_LT(resident_bytes() - bytes_before, 32 * 100'000)
      << "the smallest leak is 32 bytes a dispatch";
  EXPECT_EQ(plain->memory_in_use(), 0);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Steady);

}  // namespace
}  // namespace crosskern::test
