#include "frontend/includes.hpp"

#include "frontend/dialect.hpp"
#include "support/cache.hpp"
#include "support/file.hpp"

namespace crosskern::detail {
namespace {

namespace fs = std::filesystem;

std::optional<Source> find_include(const std::string& name, const std::string& includer,
                                   const CompileOptions& options) {
  const fs::path beside = fs::path(includer).parent_path() / name;
  for (const std::string& key : {beside.lexically_normal().string(), name}) {
    if (const auto found = options.includes.find(key); found != options.includes.end()) {
      return Source{support::decode_text(found->second, key), key};
    }
  }
  std::vector<fs::path> candidates;
  if (!includer.empty()) candidates.push_back(beside);
  for (const fs::path& folder : options.include_dirs) candidates.push_back(folder / name);
  for (const fs::path& path : candidates) {
    std::error_code error;
    if (!fs::is_regular_file(path, error)) continue;
    // Through a linked folder, ".." does not cancel the name before it.
    const fs::path shorter = path.lexically_normal();
    return Source{support::read_text(path),
                  (fs::equivalent(path, shorter, error) ? shorter : path).string()};
  }
  return std::nullopt;
}

std::string describe(const std::optional<Source>& found) {
  return found ? found->name + '\n' + found->text : "";
}

}  // namespace

const std::optional<Source>& Includes::find(const std::string& name, const std::string& includer) {
  if (const auto known = answers_.find({name, includer}); known != answers_.end())
    return known->second;
  std::optional<Source> found = find_include(name, includer, options_);
  for (const std::string& part : {name, includer, describe(found)})
    support::append_part(record_, part);
  if (found) {
    files_.push_back(found->name);
    sources_.push_back(*found);
    std::error_code error;
    const fs::path real = fs::canonical(found->name, error);
    const std::size_t number =
        numbers_.try_emplace(error ? fs::path(found->name) : real, numbers_.size()).first->second;
    found->text = with_include_guard(in_vulkan_terms(found->text), number);
  }
  return answers_[{name, includer}] = std::move(found);
}

std::optional<std::vector<std::string>> Includes::files_if_unchanged(
    std::string_view record, const CompileOptions& options) {
  std::vector<std::string> files;
  while (!record.empty()) {
    const std::string name(support::take_part(record));
    const std::string includer(support::take_part(record));
    const std::optional<Source> found = find_include(name, includer, options);
    if (support::take_part(record) != describe(found)) return std::nullopt;
    if (found) files.push_back(found->name);
  }
  return files;
}

}  // namespace crosskern::detail
