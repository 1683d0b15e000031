#pragma once

#include <fmt/core.h>

#include <crosskern/error.hpp>

namespace crosskern::support {

/// Throws Error with a formatted message.
template <class... Args>
[[noreturn]] void fail(Errc code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::vformat(format, fmt::make_format_args(args...)));
}

}  // namespace crosskern::support
