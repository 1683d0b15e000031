#include <gtest/gtest.h>

#include <crosskern/error.hpp>
#include <cstring>

#include "conformance/data/npy.hpp"
#include "conformance/data/picture.hpp"
#include "conformance/readers/expression.hpp"
#include "conformance/readers/read.hpp"
#include "conformance/results/known_failures.hpp"

namespace crosskern::conformance {
namespace {

template <class T>
std::vector<T> as(const Bytes& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

std::string result_of(std::string_view text) {
  try {
    return to_string(evaluate(text, [](std::string_view) { return Value(10); }));
  } catch (const Error&) {
    return "error";
  }
}

TEST(RandomData, IsSplitMix64) {
  Random random = default_random(Scalar::u64);
  random.seed = 1234567;
  EXPECT_EQ(as<std::uint64_t>(generate(random, Scalar::u64, 3)),
            (std::vector<std::uint64_t>{6457827717110365317U, 3203168211198807973U,
                                        9817491932198370423U}));
}

TEST(RandomData, HalvesStayBelowTheirMaximum) {
  for (const auto bits :
       as<std::uint16_t>(generate(default_random(Scalar::f16), Scalar::f16, 20000))) {
    ASSERT_LT(static_cast<float>(Half::from_bits(bits)), 1.0F);
  }
}

TEST(Expression, IsExactAndKeepsPrecedence) {
  EXPECT_EQ(result_of("2 + 3 * (N - 6) % 5"), "4");
  EXPECT_EQ(result_of("N / 4"), "2.5");
  EXPECT_EQ(result_of("ceil(N / 4) - floor(-0.5)"), "4");
  EXPECT_EQ(result_of("25e-2*N*N"), "25");
  EXPECT_EQ(result_of("0xffffffffffffffff - 1"), "18446744073709551614");
  EXPECT_EQ(result_of("-9223372036854775808"), "-9223372036854775808");
  for (const std::string& bad : {std::string(""), std::string("1,5"), std::string("1 / 0"),
                                 std::string("(1"), std::string("2N"), std::string(100000, '(')}) {
    EXPECT_EQ(result_of(bad), "error") << bad.substr(0, 9);
  }
}

TEST(Npy, EveryCutIsRefused) {
  const std::vector<std::uint64_t> shape{2, 3};
  const Bytes bytes = generate(default_random(Scalar::i16), Scalar::i16, 6);
  const std::string file = encode_npy(Scalar::i16, shape, bytes);
  EXPECT_EQ(decode_npy(file, "a").bytes, bytes);
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_THROW(decode_npy(file.substr(0, size), "a"), Error) << size;
  }
}

TEST(Pictures, AThumbnailOfAHeatMapKeepsOneHotTexel) {
  std::vector<float> heat(600 * 600);
  heat[599 * 600 + 598] = 1e-9F;
  const Bitmap small = shrink(render_heat({600, 600}, heat), 256, true);
  ASSERT_EQ(small.width, 200U);
  EXPECT_EQ(small.rgba[small.rgba.size() - 4], 255);
  EXPECT_EQ(small.rgba[0], 0);
}

TEST(Formats, AreToldByContent) {
  EXPECT_EQ(detect_format("#!amber\n"), CaseFormat::amber);
  EXPECT_EQ(detect_format("# x\n[require]\nGLSL >= 4.30\n[test]\n"), CaseFormat::piglit);
  EXPECT_EQ(detect_format("[require]\nshaderInt64\n[compute shader]\n"), CaseFormat::vkscript);
  EXPECT_EQ(detect_format("[test]\n[[steps]]\n"), CaseFormat::toml);
  EXPECT_EQ(detect_format("[buffers.\"my shader\"]\n"), CaseFormat::toml);
}

TEST(Patterns, MatchAnywhere) {
  EXPECT_TRUE(matches("conv", "kernels/conv2d"));
  EXPECT_TRUE(matches("k*/c?nv", "kernels/conv2d"));
  EXPECT_TRUE(matches("[N=8]", "a.toml[N=8]"));
  EXPECT_FALSE(matches("conv*kernels", "kernels/conv2d"));
}

}  // namespace
}  // namespace crosskern::conformance
