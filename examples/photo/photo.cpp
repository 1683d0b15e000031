#include "photo.hpp"

#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <cmath>
#include <crosskern/error.hpp>
#include <fstream>
#include <memory>
#include <string>

namespace examples {

namespace ck = crosskern;

Photo read_photo(const std::filesystem::path& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load(path.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!pixels || width == 0 || height == 0) {
    throw ck::Error(ck::Errc::invalid_argument,
                    path.string() + ": cannot be read as a PNG or JPEG picture");
  }
  Photo photo{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height)};
  photo.rgb.assign(pixels.get(), pixels.get() + std::size_t{3} * photo.width * photo.height);
  for (float& value : photo.rgb) value /= 255;
  return photo;
}

void write_png(const std::filesystem::path& path, const Photo& photo) {
  std::vector<std::uint8_t> pixels(photo.rgb.size());
  std::ranges::transform(photo.rgb, pixels.begin(), [](float value) {
    return static_cast<std::uint8_t>(std::lround(255 * std::clamp(value, 0.0F, 1.0F)));
  });
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  std::ofstream file(path, std::ios::binary);
  const auto append = [](void* out, void* data, int size) {
    static_cast<std::ofstream*>(out)->write(static_cast<const char*>(data), size);
  };
  const int encoded = stbi_write_png_to_func(append, &file, static_cast<int>(photo.width),
                                             static_cast<int>(photo.height), 3, pixels.data(), 0);
  if (encoded == 0 || !file.flush())
    throw ck::Error(ck::Errc::io, path.string() + ": cannot write");
}

}  // namespace examples
