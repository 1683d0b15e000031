// Random commands against a model on the CPU, and the barrier planner against brute force.
#include <random>

#include "execute/barriers.hpp"
#include "helpers.hpp"
#include "layers/device_state.hpp"
#include "support/handles.hpp"

namespace crosskern::test {
namespace {

constexpr u32 unit = 256;  // Words: a multiple of any alignment, and an image's width.
constexpr u32 units = 16;
constexpr u32 image_words = unit * 4;

// Each way to read memory, and each way to write it. Reading backwards crosses work groups.
const std::vector<std::string> readers{
    "a[n - 1u - i]", "u[(n - 1u - i) % 256u / 4u][i % 4u]", "texelFetch(texels, int(n - 1u - i)).x",
    "texelFetch(sampled, at(n - 1u - i), 0).x", "imageLoad(loaded, at(n - 1u - i)).x"};
const std::vector<std::string> writers{"b[i] = b[i] * 3u + v",
                                       "imageStore(stored, at(i), uvec4(v))"};

class Sequence {
 public:
  Sequence(const Device& device, const std::vector<Kernel<>>& kernels, u32 seed)
      : device_(device),
        kernels_(kernels),
        random_(seed),
        commands_(device.commands()),
        counts_(device.buffer<u32>({1, 1, 1})) {
    for (int i = 0; i < 3; ++i) buffers_.push_back(device.buffer<u32>(unit * units));
    for (int i = 0; i < 2; ++i)
      images_.push_back(device.image(Format::r32ui, {unit, image_words / unit}));
    model_ = {3, std::vector<u32>(unit * units)};
    model_.resize(5, std::vector<u32>(image_words));
  }

  bool matches_the_model() {
    for (u32 left = 4 + below(20); left > 0; --left) {
      const u32 choice = below(20);
      if (choice < 12) {
        dispatch();
      } else if (choice < 15) {
        copy();
      } else if (choice < 17) {
        fill();
      } else {
        submit();
        if (choice == 19) write();
      }
    }
    submit();
    bool same = true;
    for (u32 i = 0; i < 5; ++i)
      same = same && (i < 3 ? buffers_[i].read() : images_[i - 3].read<u32>()) == model_[i];
    return same;
  }

 private:
  struct Part {
    u32 resource;  // The images come after the buffers.
    u32 first;
    u32 count;
  };

  u32 below(u32 end) { return random_() % end; }
  Part buffer_part(u32 count, u32 step) {
    return {below(3), below((unit * units - count) / step + 1) * step, count};
  }
  Part image_part() { return {3 + below(2), 0, image_words}; }
  Buffer<u32> slice(Part part) { return buffers_[part.resource].slice(part.first, part.count); }
  u32* words(Part part) { return model_[part.resource].data() + part.first; }
  static bool overlap(Part a, Part b) {
    return a.resource == b.resource && a.first < b.first + b.count && b.first < a.first + a.count;
  }

  void dispatch() {
    const u32 reader = below(5);
    const u32 writer = below(3) / 2;
    const u32 count = reader >= 3 || writer == 1 ? image_words : unit * (1 + below(units));
    const Part from = reader >= 3 ? image_part() : buffer_part(count, unit);
    const Part to = writer == 1 ? image_part() : buffer_part(count, unit);
    if (overlap(from, to)) return;
    const u32 salt = random_();
    Arguments arguments = Arguments().set("n", count).set("salt", salt);
    arguments.bind(std::array{"A", "U", "texels", "sampled", "loaded"}[reader],
                   reader >= 3 ? Binding(images_[from.resource - 3])
                               : Binding(Texels{slice(from), Format::r32ui}));
    arguments.bind(writer == 1 ? "stored" : "B",
                   writer == 1 ? Binding(images_[to.resource - 3]) : Binding(slice(to)));
    Grid grid = Threads{count};
    // An indirect count that is read too early is harmless: any that was ever there is small.
    if (below(4) == 0) {
      commands_.dispatch(kernels_.back(), Groups{},
                         Arguments().bind("B", counts_).set("groups", count / 64));
      grid = Indirect{counts_};
    }
    commands_.dispatch(kernels_[reader * 2 + writer], grid, arguments);
    effects_.emplace_back([=, this] {
      for (u32 i = 0, back = count - 1; i < count; ++i, --back) {
        const u32 value = words(from)[reader == 1 ? back % 256 / 4 * 4 + i % 4 : back] + salt + i;
        words(to)[i] = value + (writer == 0 ? words(to)[i] * 3 : 0);
      }
    });
  }

  void copy() {
    const u32 kind = below(6);
    const u32 count = kind < 3 ? image_words : 1 + below(unit * units);
    const Part from = kind == 0 || kind == 2 ? image_part() : buffer_part(count, 1);
    const Part to = kind == 1 || kind == 2 ? image_part() : buffer_part(count, 1);
    if (overlap(from, to)) return;
    if (kind == 0) commands_.copy(images_[from.resource - 3], slice(to));
    if (kind == 1) commands_.copy(slice(from), images_[to.resource - 3]);
    if (kind == 2) commands_.copy(images_[from.resource - 3], images_[to.resource - 3]);
    if (kind >= 3) commands_.copy(slice(from), slice(to));
    effects_.emplace_back([=, this] { std::copy_n(words(from), count, words(to)); });
  }

  void fill() {
    const Part part = buffer_part(below(unit * units), 1);
    const u32 value = random_();
    commands_.fill(slice(part), value);
    effects_.emplace_back([=, this] { std::fill_n(words(part), part.count, value); });
  }

  void write() {
    const Part part = buffer_part(below(unit), 1);
    std::generate_n(words(part), part.count, std::ref(random_));
    slice(part).write({words(part), part.count});
  }

  void submit() {
    for (u32 times = 1 + below(2); times > 0; --times) {
      device_.submit(commands_);
      for (const auto& effect : effects_) effect();
    }
    commands_ = device_.commands();
    effects_.clear();
  }

  const Device& device_;
  const std::vector<Kernel<>>& kernels_;
  std::mt19937 random_;
  Commands commands_;
  Buffer<u32> counts_;
  std::vector<Buffer<u32>> buffers_;
  std::vector<Image> images_;
  std::vector<std::vector<u32>> model_;
  std::vector<std::function<void()>> effects_;
};

class Sequences : public ApiTest {
 protected:
  /// The seeds whose results differ from the model's.
  static std::vector<u32> run(const Device& on, u32 count) {
    std::vector<Kernel<>> kernels;
    for (const std::string& read : readers) {
      for (const std::string& write : writers) {
        kernels.push_back(on.kernel(glsl(R"(
          layout(local_size_x = 64) in;
          buffer A { uint a[]; }; buffer B { uint b[]; }; uniform U { uvec4 u[64]; };
          uniform usamplerBuffer texels; uniform usampler2D sampled; layout(r32ui) uniform uimage2D loaded, stored;
          layout(push_constant) uniform P { uint n; uint salt; };
          ivec2 at(uint i) { return ivec2(i % 256u, i / 256u); }
          void main() { uint i = gl_GlobalInvocationID.x; uint v = )" +
                                         read + " + salt + i; " + write + "; }")));
      }
    }
    kernels.push_back(
        on.kernel(glsl("buffer B { uint x; }; uniform uint groups; void main() { x = groups; }")));
    std::vector<u32> wrong;
    for (u32 seed = 0; seed < count; ++seed) {
      if (!Sequence(on, kernels, seed).matches_the_model()) wrong.push_back(seed);
    }
    return wrong;
  }
};

TEST_P(Sequences, MatchTheModel) {
  EXPECT_THAT(run(device(), device().info().software ? 250 : 1000), IsEmpty());
}

TEST_P(Sequences, SomeFailWithoutBarriers) {
  if (device().info().software) GTEST_SKIP() << "a software driver runs one command at a time";
  const Device careless = open_device({.backend = GetParam()});
  detail::Handles::state(careless)->queue.places_barriers = false;
  const std::size_t wrong = run(careless, 1000).size();
  RecordProperty("wrong", static_cast<int>(wrong));
  EXPECT_GT(wrong, 0);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Sequences);

TEST(Barriers, MatchBruteForce) {
  std::mt19937 random(1);
  detail::BarrierPlanner planner;
  std::vector<detail::Touch> since_barrier;
  int barriers = 0;
  for (int step = 0; step < 20000; ++step) {
    std::vector<detail::Touch> touches(1 + random() % 3);
    bool hazard = false;
    for (detail::Touch& touch : touches) {
      touch = {random() % 3, random() % 60, random() % 8, random() % 4 == 0};
      for (const detail::Touch& old : since_barrier) {
        for (std::uint64_t byte = touch.offset; byte < touch.offset + touch.size; ++byte) {
          hazard |= old.resource == touch.resource && (old.writes || touch.writes) &&
                    byte - old.offset < old.size;
        }
      }
    }
    ASSERT_EQ(planner.add(touches), hazard) << step;
    if (hazard) since_barrier.clear();
    barriers += hazard ? 1 : 0;
    since_barrier.insert(since_barrier.end(), touches.begin(), touches.end());
  }
  EXPECT_GT(barriers, 1000);
}

}  // namespace
}  // namespace crosskern::test
