#include <gtest/gtest.h>

#include <crosskern/error.hpp>
#include <cstdio>
#include <cstring>

// It needs <cstdio> first.
#include <jpeglib.h>

#include "conformance/case/data/npy.hpp"
#include "conformance/case/data/picture.hpp"
#include "conformance/case/read.hpp"
#include "conformance/case/toml/expression.hpp"
#include "conformance/report/known_failures.hpp"
#include "support/npy.hpp"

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

std::string jpeg_with_a_corner(std::uint8_t width, std::uint8_t height, std::uint8_t orientation) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  std::vector<unsigned char> file(4096);
  unsigned char* start = file.data();
  unsigned long size = file.size();
  jpeg_mem_dest(&jpeg, &start, &size);
  jpeg.image_width = width;
  jpeg.image_height = height;
  jpeg.input_components = 1;
  jpeg.in_color_space = JCS_GRAYSCALE;
  jpeg_set_defaults(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  // A little-endian TIFF header, and a directory whose one entry is the orientation.
  const std::vector<JOCTET> exif{'E', 'x', 'i',         'f', 0, 0,    'I', 'I', 42, 0, 8,
                                 0,   0,   0,           1,   0, 0x12, 1,   3,   0,  1, 0,
                                 0,   0,   orientation, 0,   0, 0,    0,   0,   0,  0};
  jpeg_write_marker(&jpeg, JPEG_APP0 + 1, exif.data(), static_cast<unsigned>(exif.size()));
  for (int y = 0; y < height; ++y) {
    std::vector<JSAMPLE> pixels(width);
    if (y < 4) std::fill_n(pixels.begin(), 4, 255);
    JSAMPROW row = pixels.data();
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  return {start, start + size};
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
  const std::string file = support::encode_npy(Scalar::i16, shape, bytes);
  EXPECT_EQ(decode_npy(file, "a").bytes, bytes);
  for (std::size_t size = 0; size < file.size(); ++size) {
    EXPECT_THROW(decode_npy(file.substr(0, size), "a"), Error) << size;
  }
}

TEST(Pictures, AThumbnailOfAHeatMapKeepsOneHotTexel) {
  std::vector<float> heat(600 * 600);
  heat[599 * 600 + 598] = 1e-9F;
  const Bitmap small = shrink(render_heat({.extent = {600, 600}}, heat), 256, true);
  ASSERT_EQ(small.width, 200U);
  EXPECT_EQ(small.rgba[small.rgba.size() - 4], 255);
  EXPECT_EQ(small.rgba[0], 0);
}

TEST(Pictures, AreTurnedAsTheirExifSays) {
  constexpr std::uint8_t width = 16;
  constexpr std::uint8_t height = 8;
  // The stored picture is white in its top left 4 x 4 pixels. Where viewers show that corner:
  const std::array<std::pair<bool, bool>, 8> right_and_bottom{{{false, false},
                                                               {true, false},
                                                               {true, true},
                                                               {false, true},
                                                               {false, false},
                                                               {true, false},
                                                               {true, true},
                                                               {false, true}}};
  for (std::uint8_t orientation = 1; orientation <= 8; ++orientation) {
    const Samples shown = decode_samples(jpeg_with_a_corner(width, height, orientation), "a");
    ASSERT_EQ(shown.width, orientation > 4 ? height : width);
    const auto [right, bottom] = right_and_bottom.at(orientation - 1U);
    const std::size_t pixel =
        (bottom ? shown.height - 1 : 0) * shown.width + (right ? shown.width - 1 : 0);
    EXPECT_GT(shown.rgba[pixel * 4], 200) << int{orientation};
  }
}

TEST(Pictures, EveryCutAndEveryFlippedBitOfAPngIsRefused) {
  const std::string file = encode_png({1, 1, {1, 2, 3, 4}});
  EXPECT_EQ(decode_samples(file, "a").rgba, (std::vector<std::uint16_t>{1, 2, 3, 4}));
  for (std::size_t at = 0; at < file.size(); ++at) {
    std::string flipped = file;
    flipped[at] ^= 1;
    EXPECT_THROW(decode_samples(flipped, "a"), Error) << at;
    EXPECT_THROW(decode_samples(file.substr(0, at), "a"), Error) << at;
  }
  const std::string jpeg = jpeg_with_a_corner(16, 8, 1);
  EXPECT_THROW(decode_samples(jpeg.substr(0, jpeg.size() - 8), "a"), Error);
}

TEST(Pictures, HarmlessHabitsOfTheirWritersAreRead) {
  const std::string jpeg = jpeg_with_a_corner(16, 8, 1);
  const auto pixels = [](const std::string& file) { return decode_samples(file, "a").rgba; };
  const std::size_t scan = jpeg.find("\xff\xda");
  const std::size_t end = jpeg.size() - 2;
  EXPECT_EQ(pixels(std::string(jpeg).insert(scan, 2, '\0')), pixels(jpeg));
  EXPECT_EQ(pixels(std::string(jpeg).insert(end, 16, '\0')), pixels(jpeg));
  // The scan's range of coefficients, which some phones leave at zero.
  EXPECT_EQ(pixels(std::string(jpeg).replace(scan + 8, 1, 1, '\0')), pixels(jpeg));
  EXPECT_THROW(pixels(std::string(jpeg).insert(end, 16, 'x')), Error);

  // A transparent colour in a picture that has alpha, after the 33 bytes of the header.
  const std::string chunk("\0\0\0\6tRNS\0\0\0\0\0\0\x6e\xa6\x07\x91", 18);
  const std::string png = encode_png({1, 1, {1, 2, 3, 4}});
  EXPECT_EQ(pixels(std::string(png).insert(33, chunk)), pixels(png));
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

TEST(Patterns, OfKnownFailuresNameWholeParts) {
  for (const char* pattern : {"blur", "blur.toml", "t/blur.toml", "t/", "bl*r", "[N=8]", "N=8"})
    EXPECT_TRUE(names_case(pattern, "t/blur.toml[N=8]")) << pattern;
  for (const char* name : {"motion_blur.toml", "blur2.toml", "t/blur_more.toml", "blur.fast.toml"})
    EXPECT_FALSE(names_case("blur", name)) << name;
  EXPECT_FALSE(names_case("N=8", "a.toml[N=80]"));
  EXPECT_FALSE(names_case("N=8", "a.toml[N=8.5]"));
  EXPECT_TRUE(names_case("a", "a.toml[N=8.5]"));
  EXPECT_TRUE(names_case("ldexp/*_i8vec", "cts/ldexp/ldexp_f32vec2_i8vec2.amber"));
}

TEST(Statuses, AFaultOfOursIsNotHiddenAsUnsupported) {
  const Report report{.rows = {{.cells = {{}, {.status = status_of(Errc::internal)}}}}};
  EXPECT_EQ(overall_status(report, true), Status::crashed);
}

TEST(Devices, AReportSaysWhenTheApisMayBeOnTwoGpus) {
  const auto notice = [](const char* uuid) {
    return different_devices(
               {{.label = "vulkan", .backend = "vulkan", .device = "GPU", .uuid = "1"},
                {.label = "gl", .backend = "gl", .device = "GPU", .uuid = uuid}})
        .value_or("");
  };
  EXPECT_EQ(notice("1"), "");
  EXPECT_EQ(notice("2"), "vulkan and gl are not on the same GPU: their UUIDs are 1 and 2");
  EXPECT_EQ(notice(""), "vulkan and gl may not be on the same GPU: the driver of gl gives no UUID");
}

}  // namespace
}  // namespace crosskern::conformance
