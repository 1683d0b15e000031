#include "conformance/accept/case_files.hpp"

#include <unistd.h>

#include "conformance/case/limits.hpp"
#include "conformance/report/report.hpp"
#include "conformance/session/out_folder.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace crosskern::conformance {
namespace {

namespace fs = std::filesystem;
using support::fail;

std::string ending_for(std::string_view bytes) { return fmt::format(".{:.8}.npy", digest(bytes)); }

/// The superuser may write anything, but a file without write permission is still meant to stay.
bool is_read_only(const fs::path& path) {
  constexpr fs::perms anyone =
      fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write;
  std::error_code ignored;
  return (fs::status(path, ignored).permissions() & anyone) == fs::perms::none ||
         access(path.c_str(), W_OK) != 0;
}

}  // namespace

CaseFiles::CaseFiles(const std::string& file)
    : path_(file), folder_(path_.has_parent_path() ? path_.parent_path() : ".") {
  if (std::error_code ignored; !fs::is_regular_file(path_, ignored))
    fail(Errc::invalid_argument, "{}: --accept needs a regular file to write to", file);
  original_ = support::read_file(path_, limits::case_file);
}

CaseFiles::~CaseFiles() {
  std::error_code ignored;
  for (const fs::path& path : added_) fs::remove(path, ignored);
}

void CaseFiles::require_replaceable() const {
  if (support::read_file(path_, limits::case_file) != original_)
    fail(Errc::io, "{}: the file changed while the case ran, so nothing was accepted",
         path_.string());
  if (is_read_only(path_) || is_read_only(folder_)) {
    fail(Errc::io, "{}: {} is read-only, so nothing was accepted", path_.string(),
         is_read_only(path_) ? "the file" : "its folder");
  }
}

std::string CaseFiles::add_data(const std::string& resource, std::string_view bytes) {
  std::string name =
      fmt::format("{}.{}{}", path_.stem().string(), file_name(resource), ending_for(bytes));
  const fs::path path = folder_ / name;
  if (std::error_code ignored; !fs::exists(fs::symlink_status(path, ignored))) {
    support::write_file(path, bytes);
    added_.push_back(path);
  } else if (support::read_file(path, limits::data_file) != bytes) {
    fail(Errc::io, "{}: the file was changed since it was accepted; remove it to accept it anew",
         path.string());
  }
  return name;
}

bool CaseFiles::is_unused(const std::string& name) const try {
  const fs::path path = folder_ / name;
  if (!name.starts_with(path_.stem().string() + ".") || support::contains(name, "/") ||
      is_read_only(path) ||
      !name.ends_with(ending_for(support::read_file(path, limits::data_file)))) {
    return false;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    const fs::path& other = entry.path();
    const bool is_case = other.extension() == ".toml" || other.filename() == path_.filename();
    if (is_case && support::contains(support::read_text(other), name)) return false;
  }
  return true;
} catch (const std::exception&) {
  return false;  // In doubt, a file stays.
}

void CaseFiles::commit(std::string_view text) {
  const support::FolderLock lock(folder_);
  require_replaceable();
  support::write_file(path_, text);
  added_.clear();
  std::error_code ignored;
  for (const std::string& name : dropped_) {
    if (is_unused(name)) fs::remove(folder_ / name, ignored);
  }
}

}  // namespace crosskern::conformance
