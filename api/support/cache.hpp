// Compiled code on disk. An entry holds the library's build id, its whole key and a checksum, so a
// damaged or foreign one is a miss. Only its owner can read it. A cache that cannot be written is
// no error.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace crosskern::support {

/// `kind` names a folder in cache_directory().
std::optional<std::string> cache_load(std::string_view kind, std::string_view key);
void cache_store(std::string_view kind, std::string_view key, std::string_view value);

/// Appends `part` with its length, so that different lists of parts never give the same text.
void append_part(std::string& text, std::string_view part);
/// Takes what append_part() added from the front of `text`. Empty if the text is damaged.
std::string_view take_part(std::string_view& text);

inline std::string_view as_text(std::span<const std::uint32_t> words) {
  return {reinterpret_cast<const char*>(words.data()), words.size_bytes()};
}
inline std::vector<std::uint32_t> as_words(std::string_view bytes) {
  std::vector<std::uint32_t> words(bytes.size() / 4);
  bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * 4);
  return words;
}

}  // namespace crosskern::support
