// Arguments that a shader would misread are refused, and their right twins run.
#include "helpers.hpp"

namespace crosskern::test {
namespace {

using Misread = ApiTest;
constexpr Errc invalid = Errc::invalid_argument;

// These have no linkage, which Boost.PFR needs to give their names.
struct Body {
  float position;
  float velocity;
};
struct Backwards {
  float velocity;
  float position;
};
struct Renamed {
  float p;
  float v;
};
template <class B>
struct Step {
  InOut<B> bodies;
  float dt;
  float drag;
};
struct SwappedValues {
  InOut<Body> bodies;
  float drag;
  float dt;
};

const Shader& step() {
  static const Shader shader = glsl(R"(
    struct Body { float position; float velocity; };
    layout(binding = 0) buffer B { Body bodies[]; };
    layout(push_constant) uniform P { float dt; float drag; };
    void main() {
      bodies[0].position += bodies[0].velocity * dt;
      bodies[0].velocity -= drag;
    })");
  return shader;
}

template <class Args>
std::string mismatch(const Device& device, const Shader& shader) {
  return error_of([&] { (void)device.kernel<Args>(shader); });
}

TEST_P(Misread, FieldsWithTheShadersNamesMustBeInItsOrder) {
  constexpr Errc code = Errc::interface_mismatch;
  EXPECT_THAT(mismatch<SwappedValues>(device(), step()), refused(code, "'drag'", "'dt'"));
  EXPECT_THAT(mismatch<Step<Backwards>>(device(), step()),
              refused(code, "'position' at byte 4", "'position' at byte 0"));
  EXPECT_EQ(mismatch<Step<Renamed>>(device(), step()), "no error");

  const auto bodies = device().buffer<Body>({{.position = 10, .velocity = 2}});
  device().run(device().kernel<Step<Body>>(step()), Groups{}, {bodies, 0.5F, 0});
  EXPECT_THAT(bodies.as<float>().read(), ElementsAre(11, 2));
}

template <class B>
struct Nested {
  struct {
    std::array<B, 2> bodies;
  } scene;
};
struct Cased {
  u32 n;
  u32 N;
};

TEST_P(Misread, NamesCountAtAnyDepthAndInTheirOwnCase) {
  const Shader nested = glsl(R"(
    struct Body { float position; float velocity; };
    layout(binding = 0) uniform Scene { Body bodies[2]; };
    void main() {})");
  EXPECT_THAT(mismatch<Nested<Backwards>>(device(), nested),
              refused(Errc::interface_mismatch, "'position'", "'velocity'"));
  EXPECT_EQ(mismatch<Nested<Body>>(device(), nested), "no error");
  EXPECT_THAT(mismatch<Cased>(device(), glsl(R"(
                layout(push_constant) uniform P { uint N; uint n; };
                void main() {})")),
              refused(Errc::interface_mismatch, "'N'", "'n'"));
}

// Boost.PFR cannot look into these, but a buffer may hold them.
// NOLINTBEGIN(modernize-avoid-c-arrays)
struct WithArray {
  float both[2];
};
struct ArraysInOrder {
  float position[1];
  float velocity[1];
};
struct ArraysBackwards {
  float velocity[1];
  float position[1];
};
struct LongArrays {
  float second[2000];
  float first[2000];
};
// NOLINTEND(modernize-avoid-c-arrays)
struct WithBits {
  u32 low : 16;
  u32 word;
};
struct WithBase : Body {
  u32 id;
};
struct WithAnonymousParts {
  struct {
    float position;
  };
  union {
    float velocity;
    u32 bits;
  };
};
// Like the vectors of a mathematics library.
class Closed {
 public:
  [[nodiscard]] float get() const { return value_; }

 private:
  float value_ = 0;
};
struct ClosedInOrder {
  Closed position;
  Closed velocity;
};
struct ClosedBackwards {
  Closed velocity;
  Closed position;
};

TEST_P(Misread, ABufferThatIsBoundByNameMustHoldTheShadersNumbers) {
  const auto bind = [&](const std::string& members, const AnyBuffer& buffer) {
    return error_of([&] {
      const Shader shader = glsl("struct Body { float position, velocity; }; buffer B { " +
                                 members + " }; void main() { v[0] = v[1]; }");
      device().commands().dispatch(device().kernel(shader), Groups{},
                                   Arguments().bind("B", buffer));
    });
  };
  const auto doubles = device().buffer<double>(8, {.label = "wide"});
  EXPECT_THAT(bind("float v[];", doubles), refused(invalid, "'wide'", "f64", "f32"));
  EXPECT_THAT(bind("uint n; float v[];", doubles.slice(0, 4)), refused(invalid, "f64"));
  EXPECT_THAT(bind("float v[];", doubles.as<int>()), refused(invalid, "i32", "f32"));
  EXPECT_THAT(bind("Body v[];", doubles.as<Backwards>()), refused(invalid, "'position'"));
  EXPECT_THAT(bind("Body v[];", doubles.as<ArraysBackwards>()), refused(invalid, "'position'"));
  EXPECT_THAT(bind("Body v[];", doubles.as<ClosedBackwards>()), refused(invalid, "'position'"));
  EXPECT_THAT(bind("float first[2000], second[2000], v[2];", device().buffer<LongArrays>(2)),
              refused(invalid, "'first' at byte 8000"));
  EXPECT_THAT(bind("vec3 v[];", device().buffer<std::array<float, 3>>(4)),
              refused(invalid, "12 bytes", "16"));

  EXPECT_EQ(bind("float v[];", doubles.as<std::byte>()), "no error");
  EXPECT_EQ(bind("uint n; vec4 v[];", doubles.as<float>()), "no error");
  for (const AnyBuffer& fitting : std::vector<AnyBuffer>{
           doubles.as<Body>(), doubles.as<float>(), doubles.as<WithArray>(), doubles.as<WithBits>(),
           doubles.as<ArraysInOrder>(), doubles.as<ClosedInOrder>(),
           doubles.as<WithAnonymousParts>(), device().buffer<WithBase>(2)}) {
    EXPECT_EQ(bind("Body v[];", fitting), "no error");
  }
}

template <class B>
struct Scene {
  u32 count;
  float dt;
  std::array<B, 3> bodies;
};
struct SwappedHead {
  float drag;
  float dt;
};
struct LongBody {
  float position;
  float velocity;
  std::array<float, 2> more;
};

TEST_P(Misread, AStructMayBeSeveralElementsOrTheWholeBlock) {
  const auto bind = [&]<class T>(const std::string& head, T) {
    return error_of([&] {
      const Shader shader = glsl("struct Body { float position, velocity; }; buffer B { " + head +
                                 " Body bodies[]; }; void main() { bodies[0] = bodies[1]; }");
      device().commands().dispatch(device().kernel(shader), Groups{},
                                   Arguments().bind("B", device().buffer<T>(4)));
    });
  };
  EXPECT_EQ(bind("", std::array<Body, 3>{}), "no error");
  EXPECT_EQ(bind("uint count; float dt;", Scene<Body>{}), "no error");
  EXPECT_EQ(bind("uint count; float dt;", Body{}), "no error");
  EXPECT_THAT(bind("", std::array<Backwards, 3>{}), refused(invalid, "'position'"));
  EXPECT_THAT(bind("", LongBody{}), refused(invalid, "16 bytes"));
  EXPECT_THAT(bind("uint count; float dt;", Scene<Backwards>{}), refused(invalid, "'position'"));
  EXPECT_THAT(bind("uint count;", Scene<Body>{}), refused(invalid, "'bodies'"));
  EXPECT_THAT(bind("float dt; float drag; vec4 gravity;", SwappedHead{}), refused(invalid, "byte"));
}

TEST_P(Misread, ATypedKernelLooksIntoCArrays) {
  EXPECT_EQ(mismatch<Step<ArraysInOrder>>(device(), step()), "no error");
  EXPECT_THAT(mismatch<Step<ArraysBackwards>>(device(), step()),
              refused(Errc::interface_mismatch, "'position' at byte 4"));
}

TEST_P(Misread, TexelsMustHaveTheStoredType) {
  const Image image = device().image(Format::r32f, {2});
  EXPECT_THAT(error_of([&] { image.write(std::vector{1, 2}); }), refused(invalid, "f32, not i32"));
  EXPECT_THAT(error_of([&] { (void)image.read<u32>(); }), refused(invalid, "f32, not u32"));
  const auto integers = device().buffer<int>(2);
  EXPECT_THAT(error_of([&] { device().commands().copy(integers, image); }),
              refused(invalid, "f32, not i32"));
  EXPECT_THAT(error_of([&] { device().commands().copy(image, integers); }),
              refused(invalid, "f32, not i32"));
  device().commands().copy(integers.as<float>(), image).copy(image, integers.as<std::byte>());
  const Image words = device().image(Format::rg32ui, {1});
  EXPECT_THAT(error_of([&] { words.write(std::vector<Body>(1)); }), refused(invalid, "not f32"));
  EXPECT_THAT(error_of([&] {
                results(glsl(R"(
                  uniform samplerBuffer row;
                  buffer Out { float o; };
                  void main() { o = texelFetch(row, 0).x; })"),
                        1,
                        Arguments().bind("row", Texels{device().buffer<double>(2), Format::r32f}));
              }),
              refused(invalid, "f32, not f64"));
}

TEST_P(Misread, AnElementThatAConstantIndexReadsMustBeSet) {
  const auto run = [&](const std::string& read, const KernelOptions& options = {}) {
    std::vector<float> got;
    const std::string error = error_of([&] {
      got = results<float>(
          glsl(R"(
        struct Row { float w[2]; };
        layout(constant_id = 0) const int LAST = 1;
        layout(push_constant) uniform P { float taps[3]; int i; };
        uniform Rows { Row rows[2]; };
        buffer Out { float o; };
        void main() { o = taps[0] + rows[0].w[0] + i + )" +
               read + "; }"),
          1, Arguments().set("taps[0]", 1).set("taps[1]", 2).set("i", 0).set("rows[0].w[0]", 0),
          options);
    });
    return got.empty() ? error : std::to_string(static_cast<int>(got[0]));
  };
  EXPECT_EQ(run("taps[LAST]"), "3");
  EXPECT_EQ(run("taps[i + 2]"), "1");
  EXPECT_THAT(run("taps[2]"), refused(invalid, "'taps[2]'", "not set"));
  EXPECT_THAT(run("taps[LAST]", {{{"LAST", 2}}}), refused(invalid, "'taps[2]'"));
  EXPECT_THAT(run("rows[1].w[i]"), refused(invalid, "'rows[1]'"));
  EXPECT_THAT(run("rows[i].w[1]"), refused(invalid, "'rows[0].w[1]'"));
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Misread);

TEST(BackendNames, AnUnknownOneDoesNotOpenAnotherBackend) {
  EXPECT_EQ(parse_backend("gl"), Backend::gl);
  EXPECT_EQ(parse_backend(""), std::nullopt);
  EXPECT_THAT(error_of([] { (void)open_device({.backend = parse_backend("opengl")}); }),
              refused(invalid, "'opengl'", "gl"));
}

}  // namespace
}  // namespace crosskern::test
