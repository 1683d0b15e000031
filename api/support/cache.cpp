#include "support/cache.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "support/build_id.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace crosskern::support {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t folder_limit = std::uintmax_t{256} << 20U;
// On average a folder is trimmed after this many stores or this many bytes, whichever comes first.
constexpr std::uint64_t stores_between_trims = 64;
constexpr std::uint64_t bytes_between_trims = std::uint64_t{8} << 20U;

std::uint64_t hash(std::string_view text) { return std::hash<std::string_view>{}(text); }
std::string hex_hash(std::string_view text) { return fmt::format("{:016x}", hash(text)); }

// Each build has entries of its own, so that a repaired library never gets what an older one made.
std::optional<fs::path> entry_path(std::string_view kind, std::string_view key) {
  const auto root = cache_directory();
  if (!root || build_id().empty()) return std::nullopt;
  return *root / kind / fmt::format("{:016x}.entry", hash(key) ^ hash(build_id()));
}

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
    // A writer that was killed leaves its temporary file.
    const bool is_ours =
        path.extension() == ".entry" || path.filename().string().starts_with(".crosskern-");
    if (total > folder_limit && is_ours) fs::remove(path);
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
  const auto path = entry_path(kind, key);
  if (std::error_code error; !path || !fs::is_regular_file(*path, error)) return std::nullopt;
  try {
    const std::string bytes = read_file(*path, folder_limit);
    std::string_view rest = bytes;
    if (take_part(rest) != build_id() || take_part(rest) != key) return std::nullopt;
    const std::string_view value = take_part(rest);
    if (take_part(rest) != hex_hash(value)) return std::nullopt;
    return std::string(value);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void cache_store(std::string_view kind, std::string_view key, std::string_view value) {
  const auto path = entry_path(kind, key);
  if (!path) return;
  std::string bytes;
  for (const std::string_view part : {build_id(), key, value}) append_part(bytes, part);
  append_part(bytes, hex_hash(value));
  try {
    // Entries hold the shaders' sources. This also closes a folder that already stands open.
    const fs::path folder = path->parent_path();
    create_private_folders(folder);
    fs::permissions(folder, fs::perms::owner_all);
    write_file(*path, bytes, fs::perms::owner_read | fs::perms::owner_write);
    const std::uint64_t weight = std::max(bytes.size(), bytes_between_trims / stores_between_trims);
    if (hash(key) % bytes_between_trims < weight) trim(folder);
  } catch (const std::runtime_error&) {
    // A full disk, or another process trimming, costs only a later compile.
  }
}

}  // namespace crosskern::support
