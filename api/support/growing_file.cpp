#include "support/growing_file.hpp"

#include <fcntl.h>

#include <cstdio>

#include "support/file.hpp"

namespace crosskern::support {

GrowingFile::~GrowingFile() {
  std::error_code ignored;
  std::filesystem::remove(spare_, ignored);
}

void GrowingFile::append(std::string_view piece) {
  append_file(spare_, piece);
  size_ += piece.size();
  if (renameat2(AT_FDCWD, spare_.c_str(), AT_FDCWD, path_.c_str(), RENAME_EXCHANGE) == 0) {
    append_file(spare_, piece);
  } else {
    // This is the first piece, or the file system cannot exchange files.
    write_file(path_, read_file(spare_, size_));
  }
}

}  // namespace crosskern::support
