#include "tuner/tuning_file.hpp"

#include <algorithm>
#include <sstream>

#include "common/launch.hpp"
#include "support/file.hpp"

namespace crosskern::kernels::detail {
namespace {

constexpr std::string_view header = "crosskern-tuning 1";

std::filesystem::path cached_path() {
  const auto directory = support::cache_directory();
  return directory ? *directory / "tuning-1.tsv" : std::filesystem::path();
}

// OpenGL's name of an AMD GPU ends with versions of Linux, as in "(radeonsi, navi21, DRM 3.49,
// 6.1.0)". They have no bearing on a plan.
std::string without_system(std::string key) {
  const std::size_t first = key.find(", DRM ");
  const std::size_t end = key.find(')', first);
  return end < key.find('\t') ? key.erase(first, end - first) : key;
}

}  // namespace

TuningFile::TuningFile(const std::filesystem::path& path)
    : cached_(path.empty()), path_(cached_ ? cached_path() : path) {
  load();
}

void TuningFile::load() try {
  std::error_code ignored;
  if (!std::filesystem::exists(path_, ignored)) return;
  // A crash can leave zero bytes where data never reached the disk. They damage only their lines.
  std::istringstream lines(support::decode_text(support::read_file(path_, support::max_text_size),
                                                path_.string(), support::Zeros::end_lines));
  std::string line;
  require(!std::getline(lines, line) || line == header,
          "{}:1: this is no tuning file of this version: it must start with '{}'", path_.string(),
          header);
  while (std::getline(lines, line)) {
    if (std::ranges::count(line, '\t') != 2) continue;
    const std::size_t tab = line.rfind('\t');
    plans_[without_system(line.substr(0, tab))] = line.substr(tab + 1);
  }
} catch (const Error&) {
  if (!cached_) throw;
}

std::optional<std::string> TuningFile::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = plans_.find(without_system(key));
  return found == plans_.end() ? std::nullopt : std::optional(found->second);
}

void TuningFile::store(const std::string& key, const std::string& plan) {
  const std::lock_guard lock(mutex_);
  plans_[without_system(key)] = plan;
  if (path_.empty()) return;
  try {
    std::error_code ignored;  // Writing reports what is wrong with the folder.
    const auto folder =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path_), ignored).parent_path();
    if (cached_) support::create_private_folders(folder);
    std::filesystem::create_directories(folder, ignored);
    const support::FolderLock turn(folder);
    load();
    plans_[without_system(key)] = plan;
    std::string text = fmt::format("{}\n", header);
    for (const auto& [known, choice] : plans_) text += fmt::format("{}\t{}\n", known, choice);
    support::write_file(path_, text);
  } catch (const Error&) {
    if (!cached_) throw;
  }
}

}  // namespace crosskern::kernels::detail
