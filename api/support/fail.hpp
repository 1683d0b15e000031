#pragma once

#include <fmt/format.h>

#include <crosskern/error.hpp>
#include <utility>

namespace crosskern::support {

/// Throws Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(Errc code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

/// Throws Errc::internal, with a message that tells the user that their shader is not to blame.
template <class... Args>
[[noreturn]] void fail_internally(std::string_view place, fmt::format_string<Args...> format,
                                  Args&&... args) {
  fail(Errc::internal, "{}: this is a fault in crosskern, not in the shader: {}", place,
       fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace crosskern::support
