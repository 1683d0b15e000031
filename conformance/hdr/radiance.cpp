#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "conformance/hdr/hdr.hpp"

namespace crosskern::conformance {
namespace {

/// stb takes what lies past the end of a file for zeros, and some versions then never return. This
/// notes when it reads there, and gives it a byte that always moves it on.
struct Stream {
  std::string_view unread;
  bool is_cut = false;

  static int read(void* self, char* out, int wanted) {
    constexpr int pixel_size = 4;  // Any larger request only fills stb's own buffer.
    Stream& stream = *static_cast<Stream*>(self);
    const auto given = static_cast<int>(stream.unread.copy(out, static_cast<std::size_t>(wanted)));
    stream.unread.remove_prefix(static_cast<std::size_t>(given));
    if (given == 0 || (given < wanted && wanted <= pixel_size)) stream.is_cut = true;
    if (given == 0) *out = '\xff';
    return std::max(given, 1);
  }
  static void skip(void* /*self*/, int /*count*/) {}  // This format never skips.
  static int has_ended(void* self) { return static_cast<Stream*>(self)->unread.empty() ? 1 : 0; }
};

}  // namespace

bool is_radiance(std::string_view bytes) {
  return bytes.starts_with("#?RADIANCE\n") || bytes.starts_with("#?RGBE\n");
}

FloatPicture decode_radiance(std::string_view bytes, std::string_view name) {
  int width = 0;
  int height = 0;
  const auto size = static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
  if (stbi_info_from_memory(reinterpret_cast<const stbi_uc*>(bytes.data()), size, &width, &height,
                            nullptr) == 0 ||
      width < 1 || height < 1) {
    support::fail(Errc::invalid_argument,
                  "{}: the picture is damaged, or is not RGBE with its rows from the top", name);
  }
  FloatPicture picture = FloatPicture::of_size(width, height, name);
  Stream stream{bytes};
  const stbi_io_callbacks callbacks{Stream::read, Stream::skip, Stream::has_ended};
  const std::unique_ptr<float, void (*)(void*)> pixels(
      stbi_loadf_from_callbacks(&callbacks, &stream, &width, &height, nullptr, 4), stbi_image_free);
  if (!pixels || stream.is_cut) {
    support::fail(Errc::invalid_argument, "{}: the picture is damaged or cut short ({})", name,
                  stream.is_cut ? "it ends too soon" : stbi_failure_reason());
  }
  std::copy_n(pixels.get(), picture.rgba.size(), picture.rgba.begin());
  return picture;
}

std::string encode_radiance(FloatPicture picture) {
  constexpr float largest = 0x1.fep126F;
  for (float& value : picture.rgba) value = value > 0 ? std::min(value, largest) : 0;
  std::string file;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data),
                                            static_cast<std::size_t>(size));
  };
  stbi_write_hdr_to_func(append, &file, static_cast<int>(picture.width),
                         static_cast<int>(picture.height), 4, picture.rgba.data());
  return file;
}

}  // namespace crosskern::conformance
