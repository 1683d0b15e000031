#pragma once

#include <crosskern/device_info.hpp>

namespace crosskern::support {

/// For a word that need not name a backend. parse_backend() refuses one that does not.
inline std::optional<Backend> find_backend(std::string_view text) {
  for (const Backend backend : all_backends) {
    if (name(backend) == text) return backend;
  }
  return std::nullopt;
}

}  // namespace crosskern::support
