// Which missing devices the test and benchmark helpers may pass over. They include this.
#pragma once

#include <algorithm>
#include <crosskern/crosskern.hpp>
#include <cstdlib>
#include <sstream>
#include <string>

namespace crosskern::detail {

/// Whether CROSSKERN_REQUIRE names the backend. Throws if it holds another word.
inline bool is_required(Backend backend) {
  const char* value = std::getenv("CROSSKERN_REQUIRE");
  std::istringstream names(value != nullptr ? value : "");
  bool required = false;
  for (std::string each; std::getline(names >> std::ws, each, ',');) {
    try {
      required = parse_backend(each) == backend || required;
    } catch (const Error& error) {
      throw Error(error.code(), std::string("CROSSKERN_REQUIRE: ") + error.what());
    }
  }
  return required;
}

inline bool any_backend_opens() {
  static const bool opens = std::ranges::any_of(all_backends, [](Backend backend) {
    try {
      (void)open_device({.backend = backend});
      return true;
    } catch (const Error&) {
      return false;
    }
  });
  return opens;
}

}  // namespace crosskern::detail
