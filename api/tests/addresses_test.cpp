// Buffer addresses: what they keep alive, how they are ordered, and what a bad one does.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

const std::string head = R"(#extension GL_EXT_buffer_reference : require
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint v[]; };
)";
const std::string add =
    head + R"(layout(push_constant) uniform P { Words from; Words to; uint at; };
void main() { to.v[at] = from.v[0] + 1; })";
const std::string gather = head + R"(layout(binding = 0) readonly buffer Table { Words parts[]; };
layout(binding = 1) buffer Out { uint sum; };
void main() { for (int i = 0; i < parts.length(); ++i) sum += parts[i].v[0]; })";

struct Add {
  std::uint64_t from;
  std::uint64_t to;
  u32 at;
};

class Addresses : public ApiTest {
 protected:
  static Buffer<u32> word(u32 value, const Device& on = device()) {
    return on.buffer<u32>({value});
  }

  static Device checked(const Checks& checks) {
    return open_device({.backend = device().info().backend, .checks = checks});
  }
};

TEST_P(Addresses, DispatchesThatMeetThroughThemAreOrdered) {
  const auto kernel = device().kernel<Add>(glsl(add));
  const Buffer<u32> a = word(0);
  const Buffer<u32> b = device().buffer<u32>(3);
  Commands commands = device().commands();
  for (int i = 0; i < 20; ++i) {
    commands.dispatch(kernel, Groups{1}, {a.address(), b.address(), 2});
    commands.dispatch(kernel, Groups{1}, {b.slice(2, 1).address(), a.address(), 0});
  }
  device().submit(commands);
  EXPECT_THAT(b.read(), ElementsAre(0, 0, 39));
  EXPECT_TRUE(device().info().emulated.contains(Feature::buffer_addresses));
}

TEST_P(Addresses, RecordedWorkKeepsItsBuffersAndALaterUseDangles) {
  const auto kernel = device().kernel<Add>(glsl(add));
  const Buffer<u32> out = word(0);
  Commands commands = device().commands();
  std::uint64_t gone = 0;
  {
    const Buffer<u32> in = word(6);
    commands.dispatch(kernel, Groups{1}, {gone = in.address(), out.address(), 0});
  }
  device().submit(commands);
  EXPECT_THAT(out.read(), ElementsAre(7));
  EXPECT_THAT(error_of([&] {
                device().run(kernel, Groups{1}, {gone, out.address(), 0});
              }),
              refused(Errc::invalid_argument, "'from'", "dangles"));
}

TEST_P(Addresses, AListNoLongerReachesABufferThatIsGone) {
  const Buffer<u32> kept = word(1);
  std::optional<Buffer<u32>> dropped = word(70);
  const Buffer<u32> sum = word(0);
  const auto table =
      device().buffer<std::uint64_t>(std::vector{kept.address(), dropped->address()});
  Commands commands = device().commands();
  commands.dispatch(device().kernel(glsl(gather)), Groups{1},
                    Arguments().bind("Table", table).bind("Out", sum));
  device().submit(commands);
  EXPECT_THAT(sum.read(), ElementsAre(71));
  dropped.reset();
  device().submit(commands);
  EXPECT_THAT(sum.read(), ElementsAre(71 + 1));
}

TEST_P(Addresses, AListReachesBuffersThatAreNewerThanIt) {
  const Buffer<u32> first = word(1);
  const Buffer<u32> sum = word(0);
  const auto table = device().buffer<std::uint64_t>(std::vector{first.address(), first.address()});
  Commands commands = device().commands();
  commands.dispatch(device().kernel(glsl(gather)), Groups{1},
                    Arguments().bind("Table", table).bind("Out", sum));
  std::size_t settled = 0;
  for (u32 frame = 1; frame <= 6; ++frame) {
    const Buffer<u32> fresh = word(10 * frame);
    table.slice(1, 1).write(std::vector{fresh.address()});
    device().submit(commands).wait();
    if (frame == 2) settled = device().memory_in_use();
    if (frame == 6) {
      EXPECT_EQ(device().memory_in_use(), settled);
    }
  }
  EXPECT_THAT(sum.read(), ElementsAre(216));
}

TEST_P(Addresses, AChangedDispatchFollowsItsNewAddresses) {
  const auto kernel = device().kernel<Add>(glsl(add));
  const Buffer<u32> a = word(1);
  const Buffer<u32> b = word(10);
  const Buffer<u32> c = word(100);
  Commands commands = device().commands();
  const auto dispatch =
      commands.changeable_dispatch(kernel, Groups{1}, Add{a.address(), b.address(), 0});
  device().submit(commands).wait();
  for (const Add& next : {Add{b.address(), c.address(), 0}, Add{c.address(), c.address(), 0},
                          Add{c.address(), a.address(), 0}}) {
    dispatch.set(next);
    device().submit(commands).wait();
  }
  EXPECT_THAT(a.read(), ElementsAre(5));
}

TEST_P(Addresses, ChecksNameTheLineOfAStrayAccess) {
  for (const Checks& checks : {Checks{.bounds = true}, Checks{.reference = true}}) {
    const Device own = checked(checks);
    const Buffer<u32> a = word(1, own);
    const Buffer<u32> b = word(2, own);
    const auto outcome = [&](const std::string& text, const Arguments& arguments) {
      return error_of([&] {
        own.run(own.kernel(glsl(text)), Groups{1}, arguments);
        own.wait();
      });
    };
    const auto at = [&](u32 index) {
      return Arguments().set("from", a.address()).set("to", b.address()).set("at", index);
    };
    EXPECT_EQ(outcome(add, at(0)), "no error");
    // The second is 4 GiB on, and so at the start again for whoever counts in 32 bits.
    for (const u32 index : {1U, 1U << 30U})
      EXPECT_THAT(outcome(add, at(index)), refused(Errc::check_failed, "test.comp:4", "write"));
    EXPECT_THAT(outcome(add, at(0).set("from", a.address() + 1)),
                refused(Errc::check_failed, "test.comp:4", "read"));
    const auto table = own.buffer<std::uint64_t>(std::vector{a.address(), word(3, own).address()});
    EXPECT_THAT(outcome(gather, Arguments().bind("Table", table).bind("Out", b)),
                refused(Errc::check_failed, "test.comp:5", "read"));
  }
}

TEST_P(Addresses, OneThatIsPutTogetherReachesItsBuffer) {
  const Shader shader = glsl("#extension GL_EXT_buffer_reference_uvec2 : require\n" + head + R"(
    layout(push_constant) uniform P { Words whole; uint high; float scale; uint low; };
    buffer Out { float o; };
    void main() { o = scale; Words(uvec2(low, high)).v[0] = 3; whole.v[0] = 4; })");
  const Buffer<u32> a = word(0);
  const Buffer<u32> b = word(0);
  results<float>(shader, 1,
                 Arguments()
                     .set("whole", a.address())
                     .set("scale", 1)
                     .set("high", b.address() >> 32U)
                     .set("low", static_cast<u32>(b.address())));
  EXPECT_THAT(b.read(), ElementsAre(3));
}

TEST_P(Addresses, TheReferenceFindsAVectorThatIsLessAlignedThanPromised) {
  const Device own = checked({.reference = true});
  const auto kernel = own.kernel(glsl(head + R"(layout(buffer_reference) buffer Four { uvec4 v; };
    layout(push_constant) uniform P { Four four; };
    void main() { four.v = uvec4(1); })"));
  const Buffer<u32> eight = own.buffer<u32>(8);
  EXPECT_THAT(error_of([&] {
                own.run(kernel, Groups{1}, Arguments().set("four", eight.address() + 4));
                own.wait();
              }),
              refused(Errc::check_failed, "test.comp:5", "not a multiple of 16"));
}

TEST_P(Addresses, ACaptureDoesNotReachWhatWasGone) {
  const TemporaryFolder folder;
  const Device own = open_device({.backend = GetParam(), .capture = folder.path});
  const auto kernel = own.kernel(glsl(gather));
  for (u32 i = 0; i < 2; ++i) {
    const Buffer<u32> part = word(i, own);
    own.run(kernel, Groups{1},
            Arguments()
                .bind("Table", own.buffer<std::uint64_t>({part.address()}))
                .bind("Out", word(0, own)));
  }
  for (const char* name : {"capture.toml", "capture_2.toml"}) {
    std::string text;
    std::getline(std::ifstream(folder.path / name), text, '\0');
    EXPECT_THAT(text, HasSubstr("[addresses."));
    EXPECT_EQ(text.find("[addresses."), text.rfind("[addresses."));
  }
}

TEST_P(Addresses, ANullOneThatIsNotFollowedIsFine) {
  const Shader shader = glsl("#extension GL_EXT_buffer_reference_uvec2 : require\n" + head + R"(
    layout(push_constant) uniform P { Words bias; };
    buffer Out { uint o; };
    void main() { o = uvec2(bias) == uvec2(0) ? 7 : bias.v[0]; })");
  EXPECT_THAT(results(shader, 1, Arguments().set("bias", 0)), ElementsAre(7));
}

TEST_P(Addresses, TooManyBuffersAreRefusedByTheirCause) {
  const u32 limit = device().info().limits.storage_buffers;
  std::vector<Buffer<u32>> parts;
  std::vector<std::uint64_t> table;
  for (u32 i = 0; i < 40; ++i) table.push_back(parts.emplace_back(word(i)).address());
  const Arguments arguments = Arguments().bind("Table", device().buffer<std::uint64_t>(table));
  if (limit > 44) {
    EXPECT_THAT(results(glsl(gather), 1, arguments), ElementsAre(780));
  } else {
    EXPECT_THAT(error_of([&] { results(glsl(gather), 1, arguments); }),
                refused(Errc::limit_exceeded, "40 buffers that its addresses may reach"));
  }
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Addresses);

}  // namespace
}  // namespace crosskern::test
