#include "conformance/case/data/codecs.hpp"

#include <fmt/format.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <crosskern/error.hpp>
#include <csetjmp>
#include <cstdio>
#include <memory>

// It needs <cstdio> first.
#include <jpeglib.h>
// It needs <jpeglib.h> first.
#include <jerror.h>

#include "conformance/case/limits.hpp"

namespace crosskern::conformance {
namespace {

constexpr std::string_view png_magic = "\x89PNG\r\n\x1a\n";
constexpr std::string_view jpeg_magic = "\xff\xd8\xff";
constexpr std::string_view exif_magic{"Exif\0\0", 6};

/// Both libraries report an error by longjmp, which skips destructors. So all that they work on
/// lives here, outside the functions that call setjmp.
struct Decoding {
  std::string_view name;
  std::string_view unread;
  Samples samples;
  std::vector<unsigned char> raw;  ///< Pixels as the library gives them.
  std::string exif;
  std::string error;
  std::jmp_buf on_error{};

  void set_size(std::uint32_t width, std::uint32_t height, std::size_t pixel_size) {
    const std::uint64_t pixels = std::uint64_t{width} * height;
    if (pixels > limits::picture_pixels) {
      throw Error(Errc::limit_exceeded, fmt::format("{}: {}x{} is over the limit of {} pixels",
                                                    name, width, height, limits::picture_pixels));
    }
    samples.width = width;
    samples.height = height;
    raw.resize(pixels * pixel_size);
  }
  [[noreturn]] void jump(const char* message) {
    error = message;
    std::longjmp(on_error, 1);
  }
  [[noreturn]] void refuse() const {
    throw Error(Errc::invalid_argument,
                fmt::format("{}: the picture is damaged or cut short ({})", name, error));
  }
};

void fail_png(png_structp png, const char* message) {
  static_cast<Decoding*>(png_get_error_ptr(png))->jump(message);
}

/// libpng goes on after some faults in the pixels, which must stop it. A faulty optional chunk
/// whose checksum is right is as its writer made it, and viewers skip it.
void warn_png(png_structp png, const char* message) {
  constexpr std::uint32_t image_data = 0x49444154;  // "IDAT"
  if (png_get_io_chunk_type(png) == image_data) fail_png(png, message);
}

struct PngReader {
  explicit PngReader(Decoding& state)
      : png(png_create_read_struct(PNG_LIBPNG_VER_STRING, &state, fail_png, warn_png)),
        info(png_create_info_struct(png)) {
    if (info == nullptr) throw std::bad_alloc();
  }
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  png_structp png;
  png_infop info;
};

void read_png_bytes(png_structp png, png_bytep out, std::size_t size) {
  std::string_view& unread = static_cast<Decoding*>(png_get_io_ptr(png))->unread;
  if (size > unread.size()) png_error(png, "the file ends early");
  unread.remove_prefix(unread.copy(reinterpret_cast<char*>(out), size));
}

/// Leaves RGBA of 16 bits in `state.raw`, scaled so that white is 65535.
void read_png(png_structp png, png_infop info, Decoding& state) {
  if (setjmp(state.on_error) != 0) state.refuse();
  png_set_read_fn(png, &state, read_png_bytes);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
  png_set_benign_errors(png, 1);
  // Text, gamma and colour profiles are skipped, so a fault in their contents stops nothing.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, info);
  state.set_size(png_get_image_width(png, info), png_get_image_height(png, info), 8);
  if (png_get_color_type(png, info) != PNG_COLOR_TYPE_PALETTE)
    state.samples.top = (1U << png_get_bit_depth(png, info)) - 1;
  png_set_expand_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t y = 0; y < state.samples.height; ++y)
      png_read_row(png, &state.raw[y * state.samples.width * 8], nullptr);
  }
  png_read_end(png, info);
}

void decode_png(Decoding& state) {
  const PngReader reader(state);
  read_png(reader.png, reader.info, state);
  png_uint_32 size = 0;
  png_bytep exif = nullptr;
  if (png_get_eXIf_1(reader.png, reader.info, &size, &exif) != 0)
    state.exif.assign(exif_magic).append(reinterpret_cast<const char*>(exif), size);
  state.samples.rgba.resize(state.raw.size() / 2);
  for (std::size_t i = 0; i < state.samples.rgba.size(); ++i) {
    const std::uint32_t wide = state.raw[2 * i] * 256U + state.raw[2 * i + 1];
    state.samples.rgba[i] = static_cast<std::uint16_t>(wide / (65535 / state.samples.top));
  }
}

void fail_jpeg(j_common_ptr jpeg) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  static_cast<Decoding*>(jpeg->client_data)->jump(message.data());
}

/// Whether a warning is about a habit of some cameras, which leaves the pixels whole.
bool is_harmless(const jpeg_decompress_struct& jpeg) {
  const int code = jpeg.err->msg_code;
  if (code != JWRN_EXTRANEOUS_DATA) return code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
  // Zeros before a marker are padding. Other bytes are left over from a damaged scan.
  const std::string_view file = static_cast<const Decoding*>(jpeg.client_data)->unread;
  const std::string_view before = file.substr(0, file.size() - jpeg.src->bytes_in_buffer);
  const std::size_t zeros = before.size() - 1 - before.find_last_not_of('\0');
  return zeros >= static_cast<std::size_t>(jpeg.err->msg_parm.i[0]);
}

/// Leaves RGB of 8 bits in `state.raw`.
void read_jpeg(jpeg_decompress_struct& jpeg, Decoding& state) {
  if (setjmp(state.on_error) != 0) state.refuse();
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const unsigned char*>(state.unread.data()),
               state.unread.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  if (jpeg.num_components == 4)
    throw Error(Errc::invalid_argument, fmt::format("{}: a CMYK picture is not read", state.name));
  state.set_size(jpeg.image_width, jpeg.image_height, 3);
  for (const auto* marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (state.exif.empty() && data.starts_with(exif_magic)) state.exif = data;
  }
  jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = &state.raw[std::size_t{jpeg.output_scanline} * jpeg.output_width * 3];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_decompress(&jpeg);
}

void decode_jpeg(Decoding& state) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct jpeg{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg.client_data = &state;
  errors.error_exit = fail_jpeg;
  // Any other warning, which has a level below 0, means that libjpeg would make up the damaged
  // pixels.
  errors.emit_message = [](j_common_ptr from, int level) {
    if (level < 0 && !is_harmless(*reinterpret_cast<j_decompress_ptr>(from))) fail_jpeg(from);
  };
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &jpeg, jpeg_destroy_decompress);
  read_jpeg(jpeg, state);
  state.samples.rgba.assign(state.raw.size() / 3 * 4, 255);
  for (std::size_t i = 0; i < state.raw.size(); ++i)
    state.samples.rgba[i / 3 * 4 + i % 3] = state.raw[i];
}

/// EXIF's number from 1 to 8, of which 1 is upright.
int orientation_in(const std::string& exif) {
  if (exif.empty()) return 1;
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()),
                              static_cast<unsigned>(exif.size())),
      exif_data_unref);
  const ExifEntry* entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

Samples upright(Samples stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool from_right = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Samples shown = stored;
  if (transposed) std::swap(shown.width, shown.height);
  for (std::size_t y = 0; y < stored.height; ++y) {
    for (std::size_t x = 0; x < stored.width; ++x) {
      const std::size_t across = from_right ? stored.width - 1 - x : x;
      const std::size_t down = from_bottom ? stored.height - 1 - y : y;
      const std::size_t to = transposed ? across * shown.width + down : down * shown.width + across;
      std::copy_n(&stored.rgba[(y * stored.width + x) * 4], 4, &shown.rgba[to * 4]);
    }
  }
  return shown;
}

}  // namespace

bool is_picture(std::string_view bytes) {
  return bytes.starts_with(png_magic) || bytes.starts_with(jpeg_magic);
}

Samples decode_samples(std::string_view bytes, std::string_view name) {
  Decoding state{.name = name, .unread = bytes};
  bytes.starts_with(jpeg_magic) ? decode_jpeg(state) : decode_png(state);
  state.raw = {};
  return upright(std::move(state.samples), orientation_in(state.exif));
}

std::string encode_png(const Bitmap& bitmap) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = bitmap.width,
                  .height = bitmap.height,
                  .format = PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, bitmap.rgba.data(), 0, nullptr) ==
      0) {
    throw Error(Errc::limit_exceeded, fmt::format("{}x{} cannot be written as a PNG: {}",
                                                  bitmap.width, bitmap.height, image.message));
  }
  file.resize(size);
  return file;
}

std::string deflated(std::span<const std::byte> bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, '\0');
  if (compress2(reinterpret_cast<Bytef*>(packed.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED) != Z_OK)
    throw std::bad_alloc();
  packed.resize(size);
  return packed;
}

}  // namespace crosskern::conformance
