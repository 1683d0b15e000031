// Which missing devices the test and benchmark helpers may pass over. They include this.
#pragma once

#include <algorithm>
#include <crosskern/crosskern.hpp>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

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

/// The two APIs, and the reference backend if the environment asks for it.
inline std::vector<Backend> tested_backends() {
  std::vector<Backend> backends(all_backends.begin(), all_backends.end());
  const char* chosen = std::getenv("CROSSKERN_BACKEND");
  try {
    if ((chosen != nullptr && chosen == name(Backend::reference)) ||
        is_required(Backend::reference))
      backends.push_back(Backend::reference);
  } catch (const Error&) {
    return backends;  // Nothing could catch it while tests are listed. Each of them reports it.
  }
  return backends;
}

inline bool any_backend_opens() {
  static const bool opens = std::ranges::any_of(tested_backends(), [](Backend backend) {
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
