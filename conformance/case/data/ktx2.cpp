// The layout is that of Khronos' "KTX File Format Specification", version 2.
#include "conformance/case/data/ktx2.hpp"

#include <dlfcn.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "conformance/case/data/conform.hpp"
#include "conformance/case/limits.hpp"
#include "support/fail.hpp"
#include "support/npy.hpp"
#include "support/number.hpp"
#include "support/round.hpp"

namespace crosskern::conformance {
namespace {

using support::fail;
using support::ImageShape;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "\xabKTX 20\xbb\r\n\x1a\n";

enum Scheme : std::uint8_t { uncompressed, basis, zstd, zlib };

struct Header {
  std::array<char, 12> identifier{};
  std::uint32_t vk_format = 0;
  std::uint32_t type_size = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;  ///< 0 for an image of one dimension, as `depth` is for one or two.
  std::uint32_t depth = 0;
  std::uint32_t layers = 0;
  std::uint32_t faces = 1;
  std::uint32_t levels = 1;
  std::uint32_t scheme = uncompressed;
  std::uint32_t descriptor_offset = 0;
  std::uint32_t descriptor_size = 0;
  std::array<std::uint32_t, 6> metadata{};  ///< Where the parts lie that we neither read nor write.
};
static_assert(sizeof(Header) == 80);

struct Level {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint64_t inflated_size = 0;
};

struct FileFormat {
  std::uint32_t vk_format;
  Format format;
  bool lacks_alpha = false;
  bool has_blue_first = false;
};

// A format is written as its first row says.
// clang-format off
constexpr auto file_formats = std::to_array<FileFormat>({
    {9, Format::r8},       {10, Format::r8_snorm},     {13, Format::r8ui},     {14, Format::r8i},
    {16, Format::rg8},     {17, Format::rg8_snorm},    {20, Format::rg8ui},    {21, Format::rg8i},
    {37, Format::rgba8},   {38, Format::rgba8_snorm},  {41, Format::rgba8ui},  {42, Format::rgba8i},
    {70, Format::r16},     {71, Format::r16_snorm},    {74, Format::r16ui},    {75, Format::r16i},
    {77, Format::rg16},    {78, Format::rg16_snorm},   {81, Format::rg16ui},   {82, Format::rg16i},
    {91, Format::rgba16},  {92, Format::rgba16_snorm}, {95, Format::rgba16ui}, {96, Format::rgba16i},
    {76, Format::r16f},    {83, Format::rg16f},        {97, Format::rgba16f},
    {98, Format::r32ui},   {101, Format::rg32ui},      {107, Format::rgba32ui},
    {99, Format::r32i},    {102, Format::rg32i},       {108, Format::rgba32i},
    {100, Format::r32f},   {103, Format::rg32f},       {109, Format::rgba32f},
    {64, Format::rgb10_a2}, {68, Format::rgb10_a2ui},  {122, Format::r11f_g11f_b10f},
    {43, Format::rgba8_srgb}, {124, Format::depth16},  {126, Format::depth32f},
    {23, Format::rgba8, true},        {29, Format::rgba8_srgb, true},
    {90, Format::rgba16f, true},      {106, Format::rgba32f, true},
    {44, Format::rgba8, false, true}, {50, Format::rgba8_srgb, false, true},
});
// clang-format on

[[noreturn]] void damaged(std::string_view name, std::string_view cause) {
  fail(Errc::invalid_argument, "{}: the picture is damaged or cut short ({})", name, cause);
}

template <class Part>
Part part_at(std::string_view bytes, std::size_t offset, std::string_view name) {
  if (bytes.size() < offset + sizeof(Part)) damaged(name, "the file ends in its header");
  Part part;
  std::memcpy(&part, &bytes[offset], sizeof part);
  return part;
}

FileFormat format_of(const Header& header, std::string_view name) {
  const std::uint32_t number = header.vk_format;
  const auto refuse = [&](const std::string& what) {
    fail(Errc::invalid_argument, "{}: {}; save it in a plain format such as R8G8B8A8_UNORM", name,
         what);
  };
  if (number == 0 || header.scheme == basis)
    refuse("a texture of Basis Universal, or another without a Vulkan format, is not read");
  // These are BC, ETC and ASTC, and then the extensions for PVRTC and for ASTC in HDR and in 3D.
  if ((number >= 131 && number <= 184) || number / 1000 == 1'000'054 ||
      number / 1000 == 1'000'066 || number / 1000 == 1'000'288)
    refuse(fmt::format("a block-compressed texture (VkFormat {}) is not read", number));
  const auto* found = std::ranges::find(file_formats, number, &FileFormat::vk_format);
  if (found == file_formats.end()) refuse(fmt::format("no image has its VkFormat, {}", number));
  if (header.scheme > zlib) refuse(fmt::format("its compression, {}, is unknown", header.scheme));
  return *found;
}

ImageShape shape_of(const Header& header, Format format, std::string_view name) {
  if (header.width == 0 || (header.height == 0 && header.depth != 0) ||
      (header.faces != 1 && header.faces != support::cube_faces) || header.levels > 32)
    damaged(name, "no image has its sizes");
  const Extent extent = header.depth != 0    ? Extent{header.width, header.height, header.depth}
                        : header.height != 0 ? Extent{header.width, header.height}
                                             : Extent{header.width};
  const double pixels = static_cast<double>(extent.width) * extent.height * extent.depth *
                        header.faces * std::max(header.layers, 1U);
  if (pixels > limits::picture_pixels) {
    fail(Errc::limit_exceeded, "{}: its {:.0f} pixels are over the limit of {}", name, pixels,
         limits::picture_pixels);
  }
  const ImageOptions options{.label = std::string(name),
                             .levels = std::max(header.levels, 1U),
                             .layers = header.layers,
                             .cube = header.faces != 1};
  return ImageShape::of(format, extent, options);
}

// Few files need zstd, so it is loaded for those.
bool inflate_zstd(std::string_view packed, Bytes& out, std::string_view name) {
  using Decompress = std::size_t (*)(void*, std::size_t, const void*, std::size_t);
  static void* const library = dlopen("libzstd.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, "ZSTD_decompress") : nullptr;
  if (function == nullptr)
    fail(Errc::unsupported, "{}: it is compressed with zstd; install libzstd1 to read it", name);
  // It reports an error as a size near the largest.
  return reinterpret_cast<Decompress>(function)(out.data(), out.size(), packed.data(),
                                                packed.size()) == out.size();
}

bool inflate_zlib(std::string_view packed, Bytes& out) {
  uLongf size = out.size();
  return uncompress(reinterpret_cast<Bytef*>(out.data()), &size,
                    reinterpret_cast<const Bytef*>(packed.data()), packed.size()) == Z_OK &&
         size == out.size();
}

Bytes read_level(std::string_view bytes, const Header& header, std::uint32_t index,
                 std::uint64_t size, std::string_view name) {
  const auto level = part_at<Level>(bytes, sizeof header + index * sizeof(Level), name);
  if (level.offset < sizeof header || level.offset > bytes.size() ||
      level.size > bytes.size() - level.offset)
    damaged(name, fmt::format("level {} lies outside the file", index));
  const std::uint64_t stated = header.scheme == uncompressed ? level.size : level.inflated_size;
  if (stated != size)
    damaged(name, fmt::format("level {} has {} bytes in place of {}", index, stated, size));
  const std::string_view packed = bytes.substr(level.offset, level.size);
  Bytes texels(size);
  if (header.scheme == uncompressed) {
    std::memcpy(texels.data(), packed.data(), size);
  } else if (header.scheme == zstd ? !inflate_zstd(packed, texels, name)
                                   : !inflate_zlib(packed, texels)) {
    damaged(name, fmt::format("level {} cannot be inflated", index));
  }
  return texels;
}

void append_texels(const Bytes& texels, const FileFormat& file, Bytes& out) {
  const FormatInfo& info = describe(file.format);
  const std::size_t first = out.size();
  if (file.lacks_alpha) {
    Bytes opaque(size_of(info.stored));
    (void)support::store_number(unit_of(file.format), info.stored, opaque.data());
    const auto colour = static_cast<std::ptrdiff_t>(info.size - opaque.size());
    for (auto at = texels.begin(); at != texels.end(); at += colour) {
      out.insert(out.end(), at, at + colour);
      out.insert(out.end(), opaque.begin(), opaque.end());
    }
  } else {
    out.insert(out.end(), texels.begin(), texels.end());
  }
  for (std::size_t at = first; file.has_blue_first && at < out.size(); at += info.size)
    std::swap(out[at], out[at + 2]);
}

bool reads_the_same(Format from, Format to) {
  const FormatInfo& a = describe(from);
  const FormatInfo& b = describe(to);
  if (a.packed || b.packed) return from == to;
  return a.channels == b.channels &&
         (is_float(a.stored) ? is_float(b.stored) : a.stored == b.stored && a.sampled == b.sampled);
}

// The Khronos Data Format's basic descriptor, with its size before it.
std::vector<std::uint32_t> descriptor_of(Format format) {
  constexpr std::uint32_t rgba_model = 1;
  constexpr std::uint32_t bt709_primaries = 1;
  constexpr std::uint32_t depth_channel = 14;
  constexpr std::uint32_t alpha_channel = 15;
  constexpr std::uint32_t linear_flag = 0x10;
  constexpr std::uint32_t signed_flag = 0x40;
  constexpr std::uint32_t float_flag = 0x80;
  const FormatInfo& info = describe(format);
  const bool is_srgb = format == Format::rgba8_srgb;
  const bool has_floats = is_float(info.stored) || format == Format::r11f_g11f_b10f;
  const bool has_sign = is_float(info.stored) || is_signed(info.stored);
  std::vector<std::uint32_t> widths(info.channels, info.size / info.channels * 8);
  if (info.packed)
    widths = has_floats ? std::vector{11U, 11U, 10U} : std::vector{10U, 10U, 10U, 2U};

  const auto size = static_cast<std::uint32_t>(24 + 16 * widths.size());
  const std::uint32_t colours =
      rgba_model | (info.depth ? 0 : bt709_primaries) << 8U | (is_srgb ? 2U : 1U) << 16U;
  std::vector<std::uint32_t> words{4 + size, 0, 2U | size << 16U, colours, 0, info.size, 0};
  std::uint32_t offset = 0;
  for (std::uint32_t i = 0; i < widths.size(); ++i) {
    std::uint32_t channel = info.depth ? depth_channel : i == 3 ? alpha_channel : i;
    channel |= (is_srgb && i == 3 ? linear_flag : 0) | (has_sign ? signed_flag : 0) |
               (has_floats ? float_flag : 0);
    // These stored numbers stand for 1, and for 0 or -1.
    std::uint32_t upper = 1;
    if (has_floats) {
      upper = std::bit_cast<std::uint32_t>(1.0F);
    } else if (info.sampled == Scalar::f32) {
      upper = (1U << (widths[i] - (has_sign ? 1 : 0))) - 1;
    }
    const std::uint32_t negated = has_floats ? std::bit_cast<std::uint32_t>(-1.0F) : 0 - upper;
    words.insert(words.end(), {offset | (widths[i] - 1) << 16U | channel << 24U, 0,
                               has_sign ? negated : 0, upper});
    offset += widths[i];
  }
  return words;
}

}  // namespace

bool is_ktx2(std::string_view bytes) { return bytes.starts_with(magic); }

Texture decode_ktx2(std::string_view bytes, std::optional<Format> wanted, std::string_view name) {
  const auto header = part_at<Header>(bytes, 0, name);
  const FileFormat file = format_of(header, name);
  const FormatInfo& info = describe(file.format);
  if (wanted && !reads_the_same(file.format, *wanted)) {
    fail(Errc::invalid_argument, "{}: it holds {}, which cannot fill {}", name, info.name,
         describe(*wanted).name);
  }
  Texture texture{shape_of(header, file.format, name), {.scalar = info.stored}};
  for (std::uint32_t level = 0; level < texture.shape.levels; ++level) {
    const std::uint64_t size = texture.shape.slice_size(level) * texture.shape.slices();
    append_texels(read_level(bytes, header, level, file.lacks_alpha ? size / 4 * 3 : size, name),
                  file, texture.numbers.bytes);
  }
  texture.numbers.shape = support::npy_shape(texture.shape);
  texture.shape.format = wanted.value_or(file.format);
  convert(texture.numbers, describe(texture.shape.format).stored, name);
  return texture;
}

std::string encode_ktx2(const ImageShape& shape, std::span<const std::byte> stored) {
  const FormatInfo& info = describe(shape.format);
  const std::vector<std::uint32_t> descriptor = descriptor_of(shape.format);
  const Extent& extent = shape.extent;
  Header header{
      .vk_format = std::ranges::find(file_formats, shape.format, &FileFormat::format)->vk_format,
      .type_size = info.size / info.channels,
      .width = extent.width,
      .height = extent.dimensions > 1 ? extent.height : 0,
      .depth = extent.dimensions > 2 ? extent.depth : 0,
      .layers = shape.layers,
      .faces = shape.cube ? support::cube_faces : 1,
      .levels = shape.levels,
      .descriptor_offset = static_cast<std::uint32_t>(sizeof header + shape.levels * sizeof(Level)),
      .descriptor_size = descriptor[0]};
  magic.copy(header.identifier.data(), magic.size());

  std::string file(header.descriptor_offset + header.descriptor_size, '\0');
  std::memcpy(file.data(), &header, sizeof header);
  std::memcpy(&file[header.descriptor_offset], descriptor.data(), header.descriptor_size);
  for (std::uint32_t index = shape.levels; index-- != 0;) {  // The smallest comes first.
    file.resize(support::round_up(file.size(), std::max(info.size, 4U)));
    const std::uint64_t size = shape.slice_size(index) * shape.slices();
    const Level level{file.size(), size, size};
    std::memcpy(&file[sizeof header + index * sizeof level], &level, sizeof level);
    file.append(reinterpret_cast<const char*>(&stored[shape.offset_of(index)]), size);
  }
  return file;
}

}  // namespace crosskern::conformance
