#pragma once

#include <string_view>

namespace crosskern::support {

/// The linker's hash of this library, in hexadecimal. It changes whenever the library's code does.
/// Empty if the library was linked without one.
std::string_view build_id();

}  // namespace crosskern::support
