// File access for the library and its tools. Failures throw Error and name the path.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace crosskern::support {

inline constexpr std::size_t max_text_size = std::size_t{64} << 20U;

/// The bytes of a regular file or pipe. More than `max_size` of them is Errc::invalid_argument.
std::string read_file(const std::filesystem::path& path, std::size_t max_size);

enum class Zeros : bool { refuse, end_lines };
/// UTF-8 with "\n" line ends, from UTF-8, or UTF-16 with a byte-order mark.
std::string decode_text(std::string_view bytes, std::string_view name, Zeros zeros = Zeros::refuse);
std::string read_text(const std::filesystem::path& path);

/// Creates the folders, then replaces the file in one step: a reader, a full disk or a kill finds
/// the old contents or the new. A device or pipe is written in place, and a stream of this process,
/// such as /dev/stdout, is continued wherever it leads. The file gets at most the rights in `most`.
void write_file(const std::filesystem::path& path, std::string_view bytes,
                std::filesystem::perms most = std::filesystem::perms::mask);

/// Adds to a file or stream, and creates a file that is missing. It stays as it was if that fails.
void append_file(const std::filesystem::path& path, std::string_view bytes);

/// Creates the missing folders of a path, closed to other users.
void create_private_folders(const std::filesystem::path& folder);

/// Makes the processes that read, change and replace a file in `folder` take turns. The file itself
/// cannot carry the lock, since it is replaced. Where a folder cannot be locked, this does nothing.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int fd_;
};

/// `CROSSKERN_CACHE_DIR`, else "crosskern" in the XDG cache. Nothing if that variable is "off".
std::optional<std::filesystem::path> cache_directory();

/// The way from a folder to a file or folder. A file that is a link keeps its own name, as a
/// shader's includes are looked for beside that.
std::filesystem::path seen_from(const std::filesystem::path& folder,
                                const std::filesystem::path& target);

}  // namespace crosskern::support
