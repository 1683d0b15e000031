// NumPy's .npy files, versions 1 to 3.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "conformance/case/data/contents.hpp"

namespace crosskern::conformance {

bool is_npy(std::string_view bytes);
/// Gives little-endian numbers in C order, whatever the file holds. Errors start with `name`.
Array decode_npy(std::string_view bytes, std::string_view name);
std::string encode_npy(Scalar scalar, std::span<const std::uint64_t> shape,
                       std::span<const std::byte> bytes);

}  // namespace crosskern::conformance
