#include "shader/includes.hpp"

#include "support/file.hpp"

namespace crosskern::detail {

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

}  // namespace crosskern::detail
