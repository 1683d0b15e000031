// Reads NumPy's .npy files, versions 1 to 3.
#pragma once

#include <string_view>

#include "conformance/case/data/contents.hpp"

namespace crosskern::conformance {

bool is_npy(std::string_view bytes);
/// Gives little-endian numbers in C order, whatever the file holds. Errors start with `name`.
Array decode_npy(std::string_view bytes, std::string_view name);

}  // namespace crosskern::conformance
