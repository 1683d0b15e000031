// Enumerations by their names. Each has a name() that gives "unknown" past its last enumerator, so
// that no code needs to know which one that is.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::support {

template <class Enum>
std::vector<Enum> enumerators() {
  std::vector<Enum> all;
  while (name(static_cast<Enum>(all.size())) != "unknown")
    all.push_back(static_cast<Enum>(all.size()));
  return all;
}

template <class Enum>
std::vector<std::string> names_of() {
  std::vector<std::string> names;
  for (const Enum each : enumerators<Enum>()) names.emplace_back(name(each));
  return names;
}

template <class Enum>
std::optional<Enum> find_named(std::string_view text) {
  for (const Enum each : enumerators<Enum>()) {
    if (name(each) == text) return each;
  }
  return std::nullopt;
}

/// The one that an API spells so. `native` gives each one's spelling.
template <class Enum, class Native, class Spell>
std::optional<Enum> find_native(Native wanted, const Spell& native) {
  for (const Enum each : enumerators<Enum>()) {
    if (native(each) == wanted) return each;
  }
  return std::nullopt;
}

}  // namespace crosskern::support
