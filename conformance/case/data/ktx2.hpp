// KTX2 files, which hold an image with all its levels, layers and faces as the image stores them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "conformance/case/data/contents.hpp"
#include "support/image_shape.hpp"

namespace crosskern::conformance {

struct Texture {
  support::ImageShape shape;
  Array numbers;  ///< As a `.npy` file of that image would hold them.
};

bool is_ktx2(std::string_view bytes);
/// The shape's format is the file's own, unless one is `wanted` that reads the same numbers. Errors
/// start with `name`.
Texture decode_ktx2(std::string_view bytes, std::optional<Format> wanted, std::string_view name);
std::string encode_ktx2(const support::ImageShape& shape, std::span<const std::byte> stored);

}  // namespace crosskern::conformance
