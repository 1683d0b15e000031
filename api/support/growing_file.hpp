#pragma once

#include <filesystem>
#include <string_view>

namespace crosskern::support {

/// A file that grows by whole pieces, even if the process is killed. One write() can stop at any
/// page, so each piece first goes to a spare copy, which then changes places with the file.
class GrowingFile {
 public:
  /// Neither exists yet, and both are on one file system. The file appears with its first piece.
  GrowingFile(std::filesystem::path path, std::filesystem::path spare)
      : path_(std::move(path)), spare_(std::move(spare)) {}
  GrowingFile(const GrowingFile&) = delete;
  GrowingFile& operator=(const GrowingFile&) = delete;
  /// Removes the spare copy.
  ~GrowingFile();

  /// After an error the file is whole, but must not be added to.
  void append(std::string_view piece);
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::filesystem::path path_;
  std::filesystem::path spare_;
  std::size_t size_ = 0;
};

}  // namespace crosskern::support
