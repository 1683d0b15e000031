#include "support/cache.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "support/fail.hpp"
#include "support/file.hpp"

namespace crosskern::support {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "crosskern cache 1, version " CROSSKERN_VERSION "\n";
constexpr std::uintmax_t folder_limit = std::uintmax_t{256} << 20U;
constexpr std::uint64_t stores_between_trims = 64;

std::uint64_t hash(std::string_view text) { return std::hash<std::string_view>{}(text); }
std::string hex_hash(std::string_view text) { return fmt::format("{:016x}", hash(text)); }

// Removes the oldest entries until the folder is under its limit.
void trim(const fs::path& folder) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const auto& entry : fs::directory_iterator(folder)) {
    entries.emplace_back(entry.last_write_time(), entry.path());
  }
  std::sort(entries.rbegin(), entries.rend());
  std::uintmax_t total = 0;
  for (const auto& [time, path] : entries) {
    total += fs::file_size(path);
    if (total > folder_limit && path.extension() == ".entry") fs::remove(path);
  }
}

}  // namespace

void append_part(std::string& text, std::string_view part) {
  const std::uint64_t size = part.size();
  text.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
}

std::string_view take_part(std::string_view& text) {
  std::uint64_t size = 0;
  if (text.size() < sizeof size) return text = {};
  std::memcpy(&size, text.data(), sizeof size);
  text.remove_prefix(sizeof size);
  if (size > text.size()) return text = {};
  const std::string_view part = text.substr(0, size);
  text.remove_prefix(size);
  return part;
}

std::optional<std::string> cache_load(std::string_view kind, std::string_view key) {
  const auto root = cache_directory();
  if (!root) return std::nullopt;
  const fs::path path = *root / kind / (hex_hash(key) + ".entry");
  if (std::error_code error; !fs::is_regular_file(path, error)) return std::nullopt;
  try {
    const std::string bytes = read_file(path, folder_limit);
    std::string_view rest = bytes;
    if (take_part(rest) != magic || take_part(rest) != key) return std::nullopt;
    const std::string_view value = take_part(rest);
    if (take_part(rest) != hex_hash(value)) return std::nullopt;
    return std::string(value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void cache_store(std::string_view kind, std::string_view key, std::string_view value) {
  const auto root = cache_directory();
  if (!root) return;
  std::string bytes;
  for (const std::string_view part : {magic, key, value}) append_part(bytes, part);
  append_part(bytes, hex_hash(value));
  try {
    write_file(*root / kind / (hex_hash(key) + ".entry"), bytes);
    if (hash(key) % stores_between_trims == 0) trim(*root / kind);
  } catch (const std::runtime_error&) {
    // A full disk, or another process trimming, costs only a later compile.
  }
}

}  // namespace crosskern::support
