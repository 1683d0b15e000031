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
  const auto names_it = [](const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr &&
           std::string(value).find(name(Backend::reference)) != std::string::npos;
  };
  if (names_it("CROSSKERN_REQUIRE") || names_it("CROSSKERN_BACKEND"))
    backends.push_back(Backend::reference);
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
