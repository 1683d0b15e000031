// 8- and 16-bit numbers and rounding modes, which OpenGL mostly emulates, against the host's own.
#include <bit>
#include <cfenv>
#include <cmath>
#include <numeric>
#include <random>

#include "helpers.hpp"
#include "support/number.hpp"

namespace crosskern::test {
namespace {

using u8 = std::uint8_t;
using u16 = std::uint16_t;

double value_of(u16 half) {
  return support::load_double(Scalar::f16, reinterpret_cast<const std::byte*>(&half));
}

/// By a search among all halves, whose bits are in the order of their sizes.
u16 to_half(double value, bool toward_zero) {
  const double size = std::abs(value);
  u16 below = 0;
  for (u16 bit = 0x4000; bit != 0; bit /= 2) {
    if ((below | bit) < 0x7c00 && value_of(below | bit) <= size) below |= bit;
  }
  const double middle = (value_of(below) + (below == 0x7bff ? 65536 : value_of(below + 1))) / 2;
  const bool up = !toward_zero && (size > middle || (size == middle && below % 2 == 1));
  return static_cast<u16>((below + int{up}) | (std::signbit(value) ? 0x8000 : 0));
}

class Narrow : public ApiTest {
 protected:
  void SetUp() override {
    ApiTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    for (const Feature feature :
         {Feature::float16, Feature::int8, Feature::int16, Feature::storage8, Feature::storage16}) {
      if (!device().has(feature)) GTEST_SKIP() << "needs " << name(feature);
    }
  }

  /// Groups of 64, in which `i` is the invocation's number. Absent if the device refuses it.
  static std::optional<Kernel<>> kernel(const std::string& globals, const std::string& body) {
    const Shader shader = glsl(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
        "#extension GL_EXT_spirv_intrinsics : require\n"
        "layout(local_size_x = 64) in;\n" +
        globals + "\nvoid main() { uint i = gl_GlobalInvocationID.x;\n" + body + "}");
    try {
      return device().kernel(shader);
    } catch (const Error& error) {
      EXPECT_TRUE(error.code() == Errc::unsupported && GetParam() != Backend::gl) << error.what();
      return std::nullopt;
    }
  }

  static std::string rounding(bool toward_zero, int width) {
    return std::string("spirv_execution_mode(extensions = [\"SPV_KHR_float_controls\"], ") +
           (toward_zero ? "capabilities = [4468], 4463, " : "capabilities = [4467], 4462, ") +
           std::to_string(width) + ");\n";
  }
};

TEST_P(Narrow, EveryHalfKeepsItsBitsWhenItIsMoved) {
  std::vector<u16> all(65536);
  std::iota(all.begin(), all.end(), 0);
  const Buffer<u16> copies = device().buffer<u16>(all.size());
  const Buffer<float> floats = device().buffer<float>(all.size());
  device().run(kernel(R"(layout(binding = 0) buffer A { float16_t a[]; };
                         layout(binding = 1) buffer B { float16_t b[]; };
                         layout(binding = 2) buffer F { float f[]; };
                         shared float16_t passed[64];)",
                      "passed[63 - i % 64] = a[i]; barrier(); b[i ^ 63] = passed[i % 64];"
                      "f[i] = float(a[i]);")
                   .value(),
               Threads{all.size()},
               Arguments()
                   .bind("A", device().buffer<u16>(all).as<std::byte>())
                   .bind("B", copies.as<std::byte>())
                   .bind("F", floats));
  EXPECT_EQ(copies.read(), all);
  const std::vector<float> widened = floats.read();
  for (const u16 half : all) {
    const bool may_flush = half % 0x8000 < 0x400 && GetParam() != Backend::gl;
    if (may_flush && widened[half] == 0) continue;
    ASSERT_THAT(widened[half], ::testing::NanSensitiveFloatEq(static_cast<float>(value_of(half))));
  }
}

TEST_P(Narrow, HalvesAreRoundedAsTheShaderAsks) {
  // Each number is a tie between two halves, or lies just beside one.
  std::vector<double> doubles;
  for (u16 half = 0x400; half < 0x7c00; half += half < 0x7bf0 ? 37 : 1) {
    const double tie = (value_of(half) + (half == 0x7bff ? 65536 : value_of(half + 1))) / 2;
    for (const double factor : {1.0, -1.0, 1 + 0x1p-40, 0x1p-40 - 1})
      doubles.push_back(tie * factor);
  }
  doubles.resize(doubles.size() / 64 * 64 + 64, 1e30);
  const std::vector<float> floats(doubles.begin(), doubles.end());
  for (const bool toward_zero : {false, true}) {
    const auto rounds =
        kernel(rounding(toward_zero, 16) + R"(layout(binding = 0) buffer D { double d[]; };
                                       layout(binding = 1) buffer F { float f[]; };
 layout(binding = 2) buffer H { f16vec4 h[]; };)",
               "precise float16_t x = float16_t(f[i]), sum = x + float16_t(f[i] / -8192.0),"
               "product = x * 0.69970703125hf; h[i] = f16vec4(x, float16_t(d[i]), sum, product);");
    if (!rounds) continue;
    const Buffer<u16> out = device().buffer<u16>(4 * doubles.size());
    device().run(*rounds, Threads{doubles.size()},
                 Arguments()
                     .bind("D", device().buffer<double>(doubles))
                     .bind("F", device().buffer<float>(floats))
                     .bind("H", out.as<std::byte>()));
    const std::vector<u16> got = out.read();
    for (std::size_t i = 0; i < doubles.size(); ++i) {
      SCOPED_TRACE(testing::Message() << doubles[i] << (toward_zero ? " toward zero" : ""));
      const auto rounded = [&](double value) { return to_half(value, toward_zero); };
      const u16 x = rounded(floats[i]);
      ASSERT_EQ(got[4 * i], x);
      // Some Vulkan drivers round twice on the way from a double.
      if (GetParam() == Backend::gl) {
        ASSERT_EQ(got[4 * i + 1], rounded(doubles[i]));
      }
      if (std::abs(doubles[i]) < 1 || std::abs(doubles[i]) > 60000) continue;
      ASSERT_EQ(got[4 * i + 2], rounded(value_of(x) + value_of(rounded(floats[i] / -8192))));
      ASSERT_EQ(got[4 * i + 3], rounded(value_of(x) * 0.69970703125));
    }
  }
}

TEST_P(Narrow, FloatsAreRoundedAsTheShaderAsks) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<float> given(1024);
  for (float& each : given)
    each = std::ldexp(static_cast<float>(static_cast<int>(random())),
                      static_cast<int>(random() % 64) - 60);
  given[0] = given[1] = 3e38F;
  for (const bool toward_zero : {false, true}) {
    const auto rounds =
        kernel(rounding(toward_zero, 32) + R"(layout(binding = 0) buffer A { vec2 a[]; };
                                       layout(binding = 1) buffer R { vec4 r[]; };)",
               "precise vec4 each = vec4(a[i].x + a[i].y, a[i].x - a[i].y, a[i].x * a[i].y,"
               "floatBitsToInt(a[i].x)); r[i] = each;");
    if (!rounds) continue;
    const Buffer<float> out = device().buffer<float>(2 * given.size());
    device().run(*rounds, Threads{given.size() / 2},
                 Arguments()
                     .bind("A", device().buffer<float>(given).as<std::byte>())
                     .bind("R", out.as<std::byte>()));
    std::vector<float> expected;
    std::fesetround(toward_zero ? FE_TOWARDZERO : FE_TONEAREST);
    for (std::size_t i = 0; i < given.size(); i += 2) {
      const volatile float x = given[i];
      const volatile float y = given[i + 1];
      const volatile int whole = std::bit_cast<int>(given[i]);
      expected.insert(expected.end(), {x + y, x - y, x * y, static_cast<float>(whole)});
    }
    std::fesetround(FE_TONEAREST);
    EXPECT_EQ(out.read(), expected) << toward_zero;
  }
}

TEST_P(Narrow, NeighboursThatShareAWordLoseNothing) {
  // Distant groups take turns in each word, and three bytes make an element.
  constexpr u32 count = 4096;
  const Buffer<u8> bytes = device().buffer<u8>(std::vector<u8>(3 * count, 0xa5));
  device().run(kernel("layout(scalar, binding = 0) buffer B { u8vec3 b[]; };",
                      "uint at = i % 1024 * 4 + i / 1024; b[at].xz = u8vec2(at, at >> 4);")
                   .value(),
               Threads{count}, Arguments().bind("B", bytes.as<std::byte>()));
  std::vector<u8> expected;
  for (u32 at = 0; at < count; ++at)
    expected.insert(expected.end(), {static_cast<u8>(at), 0xa5, static_cast<u8>(at >> 4U)});
  EXPECT_EQ(bytes.read(), expected);
}

TEST_P(Narrow, ABindingMayEndInsideAWord) {
  const Kernel<> doubles = kernel("layout(binding = 0) buffer B { uint8_t length; uint8_t b[]; };",
                                  "if (i < b.length()) b[i] *= uint8_t(2);"
                                  "if (i == 0) length = uint8_t(b.length());")
                               .value();
  const Buffer<u8> whole = device().buffer<u8>({0, 1, 2, 3, 4, 5, 6});
  device().run(doubles, Groups{1}, Arguments().bind("B", whole.as<std::byte>()));
  EXPECT_THAT(whole.read(), ElementsAre(6, 2, 4, 6, 8, 10, 12));
  device().run(doubles, Groups{1}, Arguments().bind("B", whole.slice(0, 5).as<std::byte>()));
  EXPECT_THAT(whole.read(), ElementsAre(4, 4, 8, 12, 16, 10, 12));
  if (!device().info().emulated.contains(Feature::storage8)) return;
  // Vulkan lets a driver round a binding up to whole words. The emulation does not.
  device().run(kernel("layout(binding = 0) buffer B { uint8_t b[]; };",
                      "if (i == 0) { b[0] = b[5]; b[6] = uint8_t(99); }")
                   .value(),
               Groups{1}, Arguments().bind("B", whole.slice(0, 5).as<std::byte>()));
  EXPECT_THAT(whole.read(), ElementsAre(0, 4, 8, 12, 16, 10, 12));
}

TEST_P(Narrow, SharedMemoryHoldsAsManyAsTheLimitSays) {
  const std::string count = std::to_string(std::min(device().info().limits.shared_memory, 32768U));
  const Buffer<u32> sums = device().buffer<u32>(64);
  device().run(
      kernel("layout(binding = 0) buffer S { uint sums[]; }; shared int8_t s[" + count + "];",
             "for (uint at = i; at < s.length(); at += 64) s[at] = int8_t(-int(i)); barrier();"
             "for (uint at = 63 - i; at < 1024; at += 64) sums[i] -= s[at];")
          .value(),
      Groups{1}, Arguments().bind("S", sums));
  const std::vector<u32> got = sums.read();
  for (u32 i = 0; i < 64; ++i) EXPECT_EQ(got[i], 16 * (63 - i));
}

TEST_P(Narrow, ALongBlockIsCopiedWhole) {
  std::vector<u8> bytes(408);
  std::iota(bytes.begin(), bytes.end(), 0);
  const Buffer<u8> blocks = device().buffer<u8>(bytes);
  device().run(kernel("struct Block { int16_t scale; uint8_t q[100]; };"
                      "layout(binding = 0) buffer B { Block b[]; };",
                      "if (i < 2) b[i + 2] = b[1 - i];")
                   .value(),
               Groups{1}, Arguments().bind("B", blocks.as<std::byte>()));
  std::rotate_copy(bytes.begin(), bytes.begin() + 102, bytes.begin() + 204, bytes.begin() + 204);
  EXPECT_EQ(blocks.read(), bytes);
}

TEST_P(Narrow, IntegersWrapAndExtend) {
  const Buffer<int> out = device().buffer<int>(64 * 4 * 12);
  device().run(
      kernel("layout(binding = 0) buffer O { int o[][12]; };",
             R"(int8_t a = int8_t(i); uint8_t b = uint8_t(i * 7 + 1); int16_t c = int16_t(i * 771);
                         o[i] = int[](a * a, -a, b << 3, a >> 2, uint8_t(a) / max(b, uint8_t(1)), int8_t(b) < a ? 1 : 0,
                                      c * c, uint16_t(a), abs(a), ~b, pack16(u8vec2(a, b)), unpack8(c).y);)")
          .value(),
      Threads{256}, Arguments().bind("O", out.as<std::byte>()));
  using i8 = std::int8_t;
  std::vector<int> expected;
  for (int i = 0; i < 256; ++i) {
    const int a = static_cast<i8>(i);  // NOLINT(bugprone-signed-char-misuse,cert-str34-c)
    const int b = static_cast<u8>(i * 7 + 1);
    const int c = static_cast<std::int16_t>(i * 771);
    expected.insert(expected.end(),
                    {static_cast<i8>(a * a), static_cast<i8>(-a), static_cast<u8>(b << 3), a >> 2,
                     i / std::max(b, 1), static_cast<i8>(b) < a, static_cast<std::int16_t>(c * c),
                     static_cast<u16>(a), static_cast<i8>(std::abs(a)), static_cast<u8>(~b),
                     i | b << 8, c >> 8});
  }
  EXPECT_EQ(out.read(), expected);
}

CROSSKERN_TEST_ON_EVERY_BACKEND(Narrow);

}  // namespace
}  // namespace crosskern::test
