#include "support/file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <system_error>

#include "support/descriptor.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace crosskern::support {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_io(std::string_view verb, const fs::path& path, int error = errno) {
  fail(Errc::io, "{}: cannot {}: {}", path.string(), verb, std::generic_category().message(error));
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

// The descriptor behind a path such as /dev/stdout or /dev/fd/3, or that of a standard stream which
// is redirected to the file at `path`.
std::optional<int> own_descriptor(const fs::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path link = path;
  for (int followed = 0; followed < most_links && fs::is_symlink(link, error); ++followed) {
    const std::string name = link.filename();
    if (int fd = 0; fs::equivalent(link.parent_path(), "/proc/self/fd", error) &&
                    std::from_chars(name.data(), name.data() + name.size(), fd).ec == std::errc()) {
      return fd;
    }
    link = link.parent_path() / fs::read_symlink(link, error);
  }
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream {};
    if (fstat(fd, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino)
      return fd;
  }
  return std::nullopt;
}

// Opening a stream's file again would start at another offset, and one writer would overwrite the
// other. False if `path` is no stream of this process.
bool write_to_own_stream(const fs::path& path, std::string_view bytes) {
  const std::optional<int> fd = own_descriptor(path);
  if (!fd) return false;
  if (std::fflush(*fd == STDOUT_FILENO ? stdout : stderr) != 0 || !write_all(*fd, bytes))
    fail_io("write", path);
  return true;
}

// The text starts with a byte-order mark.
std::string from_utf16(std::string bytes, std::string_view name) {
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) fail_io("convert UTF-16", name);
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) {
    fail(Errc::invalid_argument, "{}: UTF-16 text is cut short, or has half a surrogate pair",
         name);
  }
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t max_size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (file.fd < 0 || fstat(file.fd, &status) != 0) fail_io("read", path);
  if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) {
    fail(Errc::io, "{}: cannot read: it is a device, not a file", path.string());
  }
  const auto require_size = [&](std::size_t size) {
    if (size <= max_size) return;
    fail(Errc::invalid_argument, "{}: the file is larger than the limit of {} bytes", path.string(),
         max_size);
  };
  require_size(static_cast<std::size_t>(status.st_size));
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(status.st_size));
  std::string chunk(std::size_t{1} << 16U, '\0');
  while (const ssize_t got = read(file.fd, chunk.data(), chunk.size())) {
    if (got < 0 && errno != EINTR) fail_io("read", path);
    if (got > 0) bytes.append(chunk, 0, static_cast<std::size_t>(got));
    require_size(bytes.size());
  }
  return bytes;
}

std::string decode_text(std::string_view bytes, std::string_view name, Zeros zeros) {
  std::string converted;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    converted = from_utf16(std::string(bytes), name);
    bytes = converted;
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (bytes[i] == '\0' && zeros == Zeros::refuse) {
      fail(Errc::invalid_argument,
           "{}: the file holds a zero byte, so it is not UTF-8 text, nor UTF-16 with a "
           "byte-order mark",
           name);
    }
    if (bytes[i] != '\r') {
      text += bytes[i] == '\0' ? '\n' : bytes[i];
    } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
}

std::string read_text(const fs::path& path) {
  return decode_text(read_file(path, max_text_size), path.string());
}

void write_file(const fs::path& path, std::string_view bytes, fs::perms most) {
  if (write_to_own_stream(path, bytes)) return;
  const mode_t mode = static_cast<mode_t>(most) & 0666U;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file.fd < 0 || !write_all(file.fd, bytes)) fail_io("write", path);
    return;
  }
  // Renaming over a link would replace the link instead of its file.
  const fs::path target = fs::exists(status) ? fs::canonical(path, error) : path;
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (fs::create_directories(folder, error); error) fail_io("write", path, error.value());

  static std::atomic<unsigned> counter;
  const fs::path temporary = folder / fmt::format(".crosskern-{}-{}.tmp", getpid(), counter++);
  const Descriptor file(
      open(temporary.c_str(), O_CREAT | O_TRUNC | O_NOFOLLOW | O_WRONLY | O_CLOEXEC, mode));
  const bool done = file.fd >= 0 && write_all(file.fd, bytes);
  if (done && fs::exists(status)) fchmod(file.fd, static_cast<mode_t>(status.permissions() & most));
  if (!done || rename(temporary.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    unlink(temporary.c_str());
    fail_io("write", path, cause);
  }
}

void append_file(const fs::path& path, std::string_view bytes) {
  if (write_to_own_stream(path, bytes)) return;
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (file.fd < 0) fail_io("write", path);
  const off_t size = lseek(file.fd, 0, SEEK_END);
  if (!write_all(file.fd, bytes)) {
    const int cause = errno;
    fail_io(ftruncate(file.fd, size) == 0 ? "write" : "write or restore", path, cause);
  }
}

void create_private_folders(const fs::path& folder) {
  fs::path made;
  for (const fs::path& part : folder) {
    made /= part;
    if (std::error_code error; fs::is_directory(made, error)) continue;
    if (mkdir(made.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail_io("create", made);
  }
}

FolderLock::FolderLock(const fs::path& folder)
    : fd_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  while (fd_ >= 0 && flock(fd_, LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() {
  if (fd_ >= 0) close(fd_);
}

std::optional<fs::path> cache_directory() {
  std::string chosen = environment("CROSSKERN_CACHE_DIR");
  if (chosen == "off") return std::nullopt;
  if (!chosen.empty()) return chosen;
  if (const fs::path base = environment("XDG_CACHE_HOME"); !base.empty()) return base / "crosskern";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache/crosskern";
  return std::nullopt;
}

fs::path seen_from(const fs::path& folder, const fs::path& target) {
  std::error_code ignored;
  const fs::path from = fs::absolute(folder, ignored);
  const fs::path to = fs::current_path(ignored) / target;
  if (fs::is_directory(to, ignored)) return fs::proximate(to, from, ignored);
  return (fs::proximate(to.parent_path(), from, ignored) / to.filename()).lexically_normal();
}

}  // namespace crosskern::support
