// Writes NumPy's .npy files.
#pragma once

#include <crosskern/image.hpp>
#include <crosskern/interface.hpp>
#include <span>
#include <string>
#include <vector>

#include "support/image_shape.hpp"

namespace crosskern::support {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

std::string encode_npy(Scalar scalar, std::span<const std::uint64_t> shape,
                       std::span<const std::byte> bytes);

/// A buffer as a structured array with the block's member names, without padding: an item for each
/// of its first `elements` elements, or one item for the whole block if that has a head.
std::string encode_npy(const Member& block, std::uint64_t elements,
                       std::span<const std::byte> bytes);

/// [layer][face][d][h][w][channels], without the axes that the image lacks. With several levels it
/// is [texel][channels].
std::vector<std::uint64_t> npy_shape(const ImageShape& image);

}  // namespace crosskern::support
