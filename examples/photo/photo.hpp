// Pictures on disk, for the examples.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace examples {

/// Rows of red, green and blue, each from 0 to 1.
struct Photo {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::vector<float> rgb;
};

/// PNG or JPEG. Throws crosskern::Error.
Photo read_photo(const std::filesystem::path& path);
void write_png(const std::filesystem::path& path, const Photo& photo);

}  // namespace examples
